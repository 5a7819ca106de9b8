"""TLS and credentials for a remote index. The proxy plays the part of a cluster's security layer."""
import base64
import json
import os
import subprocess

import pytest

from bridge import Table
from fault_proxy import FaultProxy, certificate
from harness import Server

SECRET = "s3cr3t-Zq9"
BASIC = "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()


def refusal(table):
    reply = table.client.request("GET", f"/{table.name}/_search?plan=index")
    assert reply.status == 503
    return json.dumps(reply.body)


def test_tls_is_verified_by_a_custom_authority(tmp_path, opensearch_url, index_prefix):
    right, context = certificate(tmp_path, "right", "IP:127.0.0.1")
    other, other_context = certificate(tmp_path, "other", "DNS:elsewhere.invalid")
    name = f"{index_prefix}-tls"
    with FaultProxy(opensearch_url, context) as proxy, FaultProxy(opensearch_url, other_context) as misnamed:
        for flags in ([proxy.url], [proxy.url, "--index-ca", other], [misnamed.url, "--index-ca", other]):
            with Server(tmp_path / "data", "--index-url", *flags) as server:
                Table(server, name).put("k", n=1)
                assert "certificate" in refusal(Table(server, name))
        assert not proxy.requests and not misnamed.requests
        for flags in (["--index-url", proxy.url, "--index-ca", right], []):
            with Server(tmp_path / "data", *flags) as server:
                assert Table(server, name).ids() == ["k"]


@pytest.mark.parametrize("header, userinfo, flags, variables", [
    (BASIC, f"ann:{SECRET}@", [], {}),
    (BASIC, "", ["--index-user", "ann"], {"ROWBRIDGE_INDEX_PASSWORD": SECRET}),
    (f"ApiKey {SECRET}", "", ["--index-api-key", SECRET], {}),
    (f"Bearer {SECRET}", "", [], {"ROWBRIDGE_INDEX_TOKEN": SECRET}),
], ids=["url", "basic", "api-key", "bearer"])
def test_credentials_are_sent_and_kept_nowhere(tmp_path, opensearch_url, index_prefix, monkeypatch, capfd,
                                               header, userinfo, flags, variables):
    def demand(expected):
        def check(request):
            given = request.headers.get("Authorization")
            return None if given == expected else (401, {"error": {"type": "security", "reason": f"not {given}"}})
        return check

    shown = []
    name = f"{index_prefix}-{tmp_path.name.lower()}"
    with FaultProxy(opensearch_url) as proxy:
        proxy.fault = demand(header)
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
        with Server(tmp_path, "--index-url", proxy.url.replace("//", f"//{userinfo}"), *flags) as server:
            table = Table(server, name)
            table.put("k", n=1)
            assert table.ids() == ["k"]
            proxy.fault = demand("revoked")
            table.put("k", n=2)
            shown += [refusal(table), json.dumps(table.call("GET", "/_status"))]
        monkeypatch.undo()
        proxy.fault = demand(header)
        with Server(tmp_path) as server:
            assert "credentials" in refusal(Table(server, name))

    shown += capfd.readouterr()
    shown += [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(secret in text for text in shown for secret in (SECRET, BASIC[6:]))


@pytest.mark.parametrize("password", [f"/{SECRET}", f"1/{SECRET}", f"1,{SECRET}", f"1#{SECRET}", f"1?{SECRET}"])
def test_a_password_that_breaks_its_url_is_not_shown(tmp_path, password):
    Server(tmp_path).stop()
    url = f"http://127.0.0.1:{password}@127.0.0.1:1"
    done = subprocess.run([os.environ["ROWBRIDGE_PROGRAM"], "tables", "--data", tmp_path, "--index-url", url],
                          capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "index URL number" in done.stderr and SECRET not in done.stderr
    assert not (tmp_path / "backends").exists()
