"""The command line against a real server, with a proxy between them that answers 429."""
import os
import subprocess

from fault_proxy import FaultProxy


def import_through(proxy, refusal, times):
    left = [(429, {"error": {"type": refusal, "reason": "not now"}, "status": 429})] * times
    proxy.fault = lambda request: left.pop() if left and "/_import" in request.path else None
    command = [os.environ["ROWBRIDGE_PROGRAM"], "import", "t", "-", "--url", proxy.url]
    return subprocess.run(command, input="n\n1\n2\n", capture_output=True, text=True, timeout=60)


def test_an_import_waits_for_a_busy_server_but_not_for_a_full_disk(server):
    with FaultProxy(server.url) as proxy:
        full = import_through(proxy, "cluster_block_exception", 1)
        busy = import_through(proxy, "circuit_breaking_exception", 3)
    assert full.returncode == 1 and "not now" in full.stderr
    assert busy.returncode == 0 and "2 added" in busy.stdout
