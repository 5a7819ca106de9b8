"""Several processes on one HBase and one OpenSearch: one indexes, others read, and any may be killed."""
import contextlib
import json
import signal
import socket
import subprocess
import uuid

import pytest

from bridge import Table, wait_until
from fault_proxy import CUT, FaultProxy
from harness import Server
from outsider import PEER, Orders, rowbridge, rowbridge_ok


class Deployment(contextlib.ExitStack):
    def __init__(self, tmp_path, hbase_url, opensearch, prefix):
        super().__init__()
        self.tmp_path, self.hbase_url, self.opensearch, self.prefix = tmp_path, hbase_url, opensearch, prefix

    def flags(self, index_url=None):
        return "--hbase-url", self.hbase_url, "--index-url", index_url or self.opensearch.url, \
            "--index-prefix", self.prefix

    def serve(self, folder, *more, index_url=None):
        """The table `t`, through a server on a folder that is empty at its first use."""
        return Table(self.enter_context(Server(self.tmp_path / folder, *self.flags(index_url), *more)), "t")

    def run(self, folder, *arguments):
        return rowbridge(*arguments, "--data", self.tmp_path / folder, *self.flags())

    def indices(self):
        return sorted(self.opensearch.ok("GET", f"/{self.prefix}t-*"))


@pytest.fixture
def site(tmp_path, hbase_url, opensearch, index_prefix):
    with Deployment(tmp_path, hbase_url, opensearch, f"{index_prefix}-{uuid.uuid4().hex[:6]}-") as deployment:
        yield deployment


def status_of(table, method, path, body=None):
    return table.client.request(method, f"/{table.name}{path}", body).status


def test_readers_follow_the_one_process_that_indexes(site, java):
    orders = Orders(java, 400)
    early = site.serve("early", "--read-only")
    assert status_of(early, "GET", "/_search") == 404
    table = site.serve("first")
    table.call("PUT", "", orders.schema(verify_interval="1s", writable=True))
    reader = site.serve("reader", "--read-only")
    orders.assert_served_by(reader)
    assert orders.is_indexed_in(early) and reader.index()["role"] == "reader"
    assert reader.search(size=0)["plan"]["consistency"] == "eventual" and reader.search()["plan"]["verified_as_of"]
    for method, path in (("POST", "/_doc"), ("DELETE", ""), ("POST", "/_touch"), ("POST", "/_reindex")):
        assert status_of(reader, method, path, {}) == 403

    for command in (("serve", "--listen", "127.0.0.1:0"), ("drop", "t"), ("create", "t")):
        done = site.run("second", *command)
        assert done.returncode == 1 and (command[0] == "drop" or "indexed by another process" in done.stderr), done
    assert "A1018" in site.run("command", "search", "t", "note:number17", "--read-only").stdout

    orders.put({2: {"city": "Riga", "shop": "north"}, 900: {"city": "Lima"}})
    orders.delete(*range(100, 130))
    table.call("PUT", "/_mapping", {"properties": {"shop": {"type": "keyword", "column": "cf:shop"}}})
    wait_until(lambda: reader.ids({"term": {"shop": "north"}}) == [orders.id_of(2)])
    orders.assert_served_by(reader)

    table.call("DELETE")
    wait_until(lambda: status_of(reader, "GET", "/_search") == 404)
    assert not site.indices()


def test_a_replacement_resumes_and_loses_no_write(site, java):
    orders = Orders(java, 400)
    with FaultProxy(site.opensearch.url) as proxy:
        table = site.serve("first", index_url=proxy.url)
        table.call("PUT", "", orders.schema(verify_interval="365d", writable=True))
        reader = site.serve("reader", "--read-only")
        wait_until(lambda: orders.is_indexed_in(reader))
        indices = site.indices()

        proxy.fault = lambda _: CUT  # These writes are then in HBase and in the journal alone.
        table.put(orders.id_of(0), ts=1576337865000, id="A1001", city="Riga", units=3)
        table.delete(orders.id_of(1))
        orders.rows[0] = {"city": "Riga", "units": 3}
        del orders.rows[1]
        table.server.kill()
    orders.put({800: {"city": "Baku"}})
    orders.delete(2)
    assert not {orders.id_of(1), orders.id_of(2)} & set(reader.ids())

    table = site.serve("replacement")
    assert table.ids({"terms": {"city": ["Riga", "Baku"]}}) == [orders.id_of(800), orders.id_of(0)]
    orders.assert_served_by(table)
    wait_until(lambda: orders.is_indexed_in(reader))
    assert site.indices() == indices and not table.call("GET", "/_jobs")["jobs"]

    refused = site.run("first", "drop", "t")
    assert refused.returncode == 1 and "indexed by another process" in refused.stderr
    table.server.stop()
    orders.put({801: {"city": "Baku"}})
    assert orders.is_indexed_in(site.serve("first")) and site.indices() == indices


def test_a_holder_that_was_stalled_can_undo_nothing(site, java):
    with FaultProxy(site.opensearch.url) as proxy:
        old = site.serve("first", index_url=proxy.url)
        old.call("PUT", "", {"settings": {"hbase": {"table": java.new_name(), "verify_interval": "365d"}}})
        old.put("k", colour="red")
        assert old.total({"match": {"colour": "red"}}) == 1
        late, indices = proxy.bulks()[-1], site.indices()
        old.server.process.send_signal(signal.SIGSTOP)
        try:
            new = site.serve("second")
            new.put("k", colour="blue")
            assert new.total({"match": {"colour": "blue"}}) == 1
        finally:
            old.server.process.send_signal(signal.SIGCONT)
        assert proxy.forward(late)[1]["items"][0]["index"]["status"] == 409

        wait_until(lambda: "passed to another process" in old.index().get("error", ""))
        assert status_of(old, "PUT", "/_doc/k", {"colour": "red"}) == status_of(old, "DELETE", "") == 503
        assert old.call("POST", "/_reindex?wait_for_completion=true")["state"] == "failed"
        old.server.stop()
    assert new.total({"match": {"colour": "blue"}}) == 1 and site.indices() == indices
    new.assert_clean()


def test_rows_are_served_while_the_index_is_down(site, java):
    schema = {"settings": {"hbase": {"table": java.new_name()}}}
    with FaultProxy(site.opensearch.url) as proxy:
        data = ("--data", site.tmp_path / "first", *site.flags(proxy.url))
        rowbridge_ok("create", "t", "-", *data, text=json.dumps(schema))
        proxy.fault = lambda _: CUT
        table = site.serve("first", index_url=proxy.url)
        table.put("k", colour="red")
        assert table.call("GET", "/_doc/k")["found"] and not table.answers()
        assert status_of(table, "DELETE", "") == 503
        proxy.fault = None
        wait_until(table.answers)
        reader = site.serve("reader", "--read-only")
        wait_until(lambda: reader.ids({"match": {"colour": "red"}}) == ["k"])
        table.server.stop()


@contextlib.contextmanager
def gateway(java, port):
    try:
        subprocess.run([PEER, "start-gateway", java.port, str(port)], check=True, stdout=subprocess.DEVNULL)
        yield
    finally:
        subprocess.run([PEER, "stop-gateway", java.port, str(port)], check=True)


def test_it_converges_across_a_gateway_restart(site, java):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    site.hbase_url = f"http://127.0.0.1:{port}"
    orders = Orders(java, 400)
    with gateway(java, port):
        table, reader = site.serve("first"), site.serve("reader", "--read-only")
        table.call("PUT", "", orders.schema(verify_interval="1s"))
        wait_until(lambda: orders.is_indexed_in(table))
        page = reader.call("POST", "/_scan", {"start": [], "limit": 100})
        indices = site.indices()

    orders.put({5: {"city": "Riga"}, 6: {"units": 1000}})
    orders.delete(*range(10, 20))
    wait_until(lambda: {"poll_error", "verify_error"} <= set(table.index()))
    for down in (table, reader):  # No row may pass for deleted.
        assert status_of(down, "GET", "/_search") == status_of(down, "GET", "/_doc/1576337865%7CA1001") == 503
        assert down.total() == 400

    with gateway(java, port):
        rest = reader.call("POST", "/_scan", {"start": [], "limit": 1000, "cursor": page["cursor"]})
        assert [row["_id"] for row in page["rows"] + rest["rows"]] == orders.ids()
        orders.assert_served_by(table)
        orders.assert_served_by(reader)
        assert "poll_error" not in table.index() and site.indices() == indices
