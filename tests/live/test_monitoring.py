"""Metrics as Prometheus's own tool reads them, the probes, and the log."""
import json
import os
import pathlib
import re
import subprocess

import pytest

from harness import Client, Server, make_key

ROOT = pathlib.Path(__file__).parents[2]
ALERTS = ROOT / "connectors/monitor/alerts.yml"
EVENTS = {"settings": {"rowkey": {"parts": ["device", "seq"]}},
          "mappings": {"properties": {"device": {"type": "keyword"}, "seq": {"type": "long"}}}}
DURATION = "rowbridge_request_duration_seconds"

pytestmark = pytest.mark.usefixtures("server")


def promtool(*arguments, text=None):
    done = subprocess.run([ROOT / "tests/peers/promtool", *arguments], input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def samples(client):
    lines = client.ok("GET", "/_metrics").splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is repeated"
    return {name: float(value) for name, value in pairs}


def load(client, table):
    client.ok("PUT", f"/{table}", EVENTS)
    for seq in range(3):
        client.ok("POST", f"/{table}/_doc", {"device": "a", "seq": seq, "message": "disk full"})


def test_metrics_count_what_happened(tmp_path):
    with Server(tmp_path) as server:
        client = server.client
        promtool("check", "metrics", text=client.ok("GET", "/_metrics"))
        load(client, "events")
        client.ok("PUT", "/caf%C3%A9%7B%7D")
        client.ok("POST", "/events/_flush")
        client.ok("GET", "/events/_search?q=device:a")
        client.ok("GET", "/events/_search?q=message:disk")
        client.ok("GET", "/events/_search?q=message:full")
        assert client.request("GET", "/events/_search?q=(").status == 400
        assert client.request("GET", "/events/_doc/a%7C0").status == 200

        promtool("check", "metrics", text=client.ok("GET", "/_metrics"))
        found = samples(client)
        for plan, count in ("store", 1), ("index", 2), ("none", 1):
            labels = f'route="/{{table}}/_search",method="GET",plan="{plan}"'
            assert found[f"{DURATION}_count{{{labels}}}"] == count
            assert found[f'{DURATION}_bucket{{{labels},le="+Inf"}}'] == count
            assert 0 < found[f"{DURATION}_sum{{{labels}}}"] < 60
        assert found['rowbridge_responses_total{code="201"}'] == 3
        assert found['rowbridge_responses_total{code="400"}'] == 1
        assert found['rowbridge_responses_total{code="429"}'] == 0
        assert found['rowbridge_store_flushes_total{table="events"}'] == 1
        assert found['rowbridge_store_writes_total{table="events"}'] == 3
        assert found['rowbridge_bloom_checks_total{table="events"}'] >= 1
        assert found['rowbridge_index_pending_rows{table="events"}'] == 0
        assert found['rowbridge_table_up{table="café{}"}'] == 1
        assert 0 < found["rowbridge_heap_bytes"] <= found["process_resident_memory_bytes"]

        client.ok("DELETE", "/events")
        assert not [name for name in samples(client) if '"events"' in name]


def test_requests_cannot_add_series(server):
    def ask(number):
        for path in f"/t{number}/_doc/{number}", f"/_nowhere{number}", f"/t{number}/_search":
            server.client.request("GET", path)
        return samples(server.client).keys()

    ask(0)
    assert ask(1) == ask(2)


def test_a_damaged_table_is_down_but_the_server_is_ready(tmp_path):
    with Server(tmp_path) as server:
        load(server.client, "events")
    for schema in tmp_path.glob("tables/*/schema"):
        schema.write_bytes(b"damaged")
    with Server(tmp_path) as server:
        found = samples(server.client)
        assert {name: value for name, value in found.items() if "table=" in name} == {
            'rowbridge_table_up{table="events"}': 0}
        assert found['rowbridge_log_entries_total{level="error"}'] == 1
        assert server.client.request("GET", "/_health/ready") == (200, {"ready": True})


def test_the_example_alerts_are_valid_and_name_real_metrics(server):
    promtool("check", "rules", ALERTS)
    load(server.client, "alerted")
    exposed = {name.partition("{")[0] for name in samples(server.client)}
    assert set(re.findall(r"rowbridge_\w+", ALERTS.read_text())) <= exposed


def test_only_the_probes_and_the_console_need_no_key(tmp_path):
    key = make_key(tmp_path, "read")
    with Server(tmp_path) as server:
        stranger = server.client
        assert stranger.request("GET", "/_health/live") == (200, {"live": True})
        assert stranger.request("HEAD", "/_health/ready").status == 200
        for method, path in [("GET", "/_metrics"), ("GET", "/"), ("GET", "/_health"), ("POST", "/_health/live"),
                             ("GET", "/_health/live/_search"), ("GET", "/_cluster/health")]:
            assert stranger.request(method, path).status == 401, path
        assert stranger.request("GET", "/_health/live", {"any": "body"}).status == 413
        assert stranger.request("GET", "/_console").status == 200
        assert samples(Client(server.url, key))['rowbridge_responses_total{code="401"}'] == 6


def log_of(tmp_path, flags, work):
    key = make_key(tmp_path / "data", "admin")
    with open(tmp_path / "log", "w") as log, Server(tmp_path / "data", *flags, log=log) as server:
        client = Client(server.url, key)
        load(client, "events")
        work(client)
    text = (tmp_path / "log").read_text()
    assert key not in text
    return text.splitlines()


def test_the_json_log_has_slow_queries_with_their_plans(tmp_path):
    body = {"query": {"match": {"message": 'disk "\n{"level":"error"}'}}}

    def work(client):
        client.ok("POST", "/events/_search", body)
        client.ok("GET", "/events/_count?q=device:a")
        client.ok("POST", "/events/_search", {"query": {"terms": {"device": ["x" * 50] * 1000}}})

    entries = [json.loads(line) for line in
               log_of(tmp_path, ["--log-format", "json", "--log-level", "debug", "--slow-query", "0"], work)]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", entry["time"]) for entry in entries)
    text, keyed, long = [entry for entry in entries if entry["message"] == "slow query"]
    assert (text["level"], text["table"], text["plan"]["source"]) == ("warning", "events", "index")
    assert json.loads(text["body"]) == body and text["plan"]["reason"]
    assert (keyed["q"], keyed["plan"]["source"], keyed["plan"]["ranges"]) == ("device:a", "store", 1)
    assert len(long["body"]) == 2000

    writes = [entry for entry in entries if entry.get("route") == "/{table}/_doc"]
    assert [(entry["level"], entry["status"]) for entry in writes] == [("debug", 201)] * 3
    assert "disk full" not in json.dumps(entries)
    assert entries[-1]["message"] == "stopping on SIGTERM"


def test_a_query_stays_on_one_printable_line(tmp_path):
    [line] = log_of(tmp_path, ["--log-level", "warning", "--slow-query", "0"],
                    lambda client: client.ok("GET", "/events/_search?q=a%0Ab%1Bc%C2%9Bd"))
    assert line.isprintable() and " warning: slow query {" in line


@pytest.mark.parametrize("flags, status, reason", [
    (["--listen", "nowhere", "--log-level", "off"], 1, "cannot listen"),
    (["--memory", "1m"], 2, "at least 256m"),
    (["--config", "absent.json"], 1, "absent.json"),
])
def test_a_failed_start_is_an_entry_of_the_json_log(tmp_path, flags, status, reason):
    command = [os.environ["ROWBRIDGE_PROGRAM"], "serve", "--data", tmp_path, "--log-format", "json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    entry = json.loads(done.stderr)
    assert (done.returncode, entry["level"]) == (status, "error") and reason in entry["message"]


def test_the_slow_log_can_be_turned_off(tmp_path):
    assert log_of(tmp_path, ["--log-level", "warning", "--slow-query", "off"],
                  lambda client: client.ok("GET", "/events/_search")) == []
