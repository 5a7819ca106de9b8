"""Tables that rowbridge makes in HBase: who may make one, what goes with it, and what it refuses to do there."""
import base64
import json
import shutil

import pytest

from bridge import Table
from fault_proxy import FaultProxy
from harness import Client, Server
from outsider import rowbridge, rowbridge_ok

SALTED = {"settings": {"rowkey": {"parts": ["user", "n"], "salt": {"buckets": 4}}},
          "mappings": {"properties": {"user": {"type": "keyword"}, "n": {"type": "long"}}}}


def test_only_create_makes_a_table(hbase_server, java):
    name, client = java.new_name(), hbase_server.client
    reply = client.request("PUT", f"/{name}/_doc/1", {"n": 1})
    assert reply.status == 404 and "create" in reply.body["error"]["reason"]
    assert client.ok("POST", f"/{name}/_bulk", [{"index": {}}, {"n": 1}])["items"][0]["index"]["status"] == 404
    for flags in ((), ("--replace",)):
        done = rowbridge("import", name, "-", "--url", hbase_server.url, *flags, text='{"n": 1}\n')
        assert done.returncode == 1 and "create" in done.stderr
    assert not java.exists(name) and client.request("HEAD", f"/{name}").status == 404

    assert client.ok("PUT", f"/{name}")["hbase"]["created"] and java.exists(name)
    table = Table(hbase_server, name)
    table.put("1", n=1)
    assert table.ids({"term": {"n": 1}}) == ["1"]
    assert table.call("GET", "/_settings")[name]["settings"]["index"]["hbase"] == {"table": name}
    again = client.request("PUT", "/another", {"settings": {"hbase": {"table": name}}})
    assert again.status == 400 and "hbase.attach" in again.body["error"]["reason"]
    table.call("DELETE")
    assert not java.exists(name)


def test_a_drop_logs_no_warning(tmp_path, hbase_url, java):
    with open(tmp_path / "log", "w") as log, Server(tmp_path / "data", "--hbase-url", hbase_url, log=log) as server:
        for _ in range(3):
            table = Table(server, java.new_name())
            table.call("PUT", "", {"settings": {"hbase": {"poll_interval": "100ms"}}})
            assert table.total() == 0
            table.call("DELETE")
    assert " warning: " not in (tmp_path / "log").read_text()


def test_the_shell_command_keeps_names_as_text(hbase_server, java):
    name = java.new_name()
    schema = {**SALTED, "settings": {**SALTED["settings"], "ttl": "1h", "families": {'#{exit}"': {"bloom": "none"}}}}
    shown = rowbridge_ok("create", name, "-", "--url", hbase_server.url, text=json.dumps(schema))
    assert shown.splitlines()[-1].strip() == (
        f'create "{name}", {{NAME => "d", BLOOMFILTER => "ROW", TTL => 90000}}, '
        r'{NAME => "\x23\x7Bexit\x7D\x22", BLOOMFILTER => "NONE", TTL => 90000}, '
        r'{SPLITS => ["\x01", "\x02", "\x03"]}')


def test_an_empty_table_that_was_split_beforehand_is_used_and_kept(hbase_server, java):
    name = java.new_name()
    java.ask("create", name, "d")
    table = Table(hbase_server, name)
    lacking = table.client.request("PUT", f"/{name}", {"settings": {"families": {"more": {}}}})
    assert lacking.status == 400 and "[more]" in lacking.body["error"]["reason"]
    assert not table.call("PUT", "", SALTED)["hbase"]["created"]
    table.put("ann|1", user="ann", n=1)
    assert table.total() == 1
    table.call("DELETE")
    assert java.exists(name)


def test_drop_spares_a_table_that_has_since_taken_the_name(hbase_server, hbase_url, java):
    name = java.new_name()
    first, second = Table(hbase_server, name), Table(hbase_server, name + "b")
    first.call("PUT")
    Client(hbase_url).ok("DELETE", f"/{name}/schema")
    second.call("PUT", "", {"settings": {"hbase": {"table": name}}})
    second.put("1", n=1)
    first.call("DELETE")
    assert second.call("GET", "/_doc/1")["found"]
    second.call("DELETE")
    assert not java.exists(name)


def test_a_process_that_took_over_a_table_can_drop_it(tmp_path, hbase_url, opensearch_url, index_prefix, java):
    name = java.new_name()
    site = ("--hbase-url", hbase_url, "--index-url", opensearch_url, "--index-prefix", index_prefix + "-")
    rowbridge_ok("create", name, "--data", tmp_path / "first", *site)
    rowbridge_ok("drop", name, "--data", tmp_path / "second", *site)
    assert not java.exists(name)


@pytest.mark.parametrize("bad", [{"elsewhere": 1}, {"blob": "x" * 11 * 2**20}], ids=["family", "size"])
def test_a_row_that_hbase_cannot_hold_fails_alone(hbase_server, java, bad):
    table = Table(hbase_server, java.new_name())
    table.call("PUT", "", {"mappings": {"properties": {"blob": {"type": "keyword", "index": False}}}})
    table.call("PUT", "/_mapping", {"properties": {"elsewhere": {"type": "long", "column": "absent:n"}}})
    rows = [("a", {"n": 1}), ("b", {"n": 2}), ("a", {"n": 3}), ("bad", bad), ("c", {"n": 4})]
    reply = table.call("POST", "/_bulk", [line for key, row in rows for line in ({"index": {"_id": key}}, row)])
    assert [item["index"]["status"] for item in reply["items"]] == [201, 201, 200, 400, 201]
    assert table.ids() == ["a", "b", "c"] and table.call("GET", "/_source/a") == {"n": 3}
    table.call("DELETE")


def test_export_and_import_move_a_table_to_hbase(tmp_path, hbase_url, java):
    name = java.new_name()
    here, there = ("--data", tmp_path / "embedded"), ("--data", tmp_path / "hbase")
    rows = [{"user": f"u{n % 7}", "n": n, "big": 2**62 + n, "tags": ["a", n % 3 == 0 and "b" or "c"],
             "nested": {"price": n / 8}, "nothing": None} for n in range(200)]
    rowbridge_ok("create", name, "-", *here, text=json.dumps(SALTED))
    rowbridge_ok("import", name, "-", *here, text="".join(json.dumps(row) + "\n" for row in rows))
    exported = rowbridge_ok("export", name, *here)
    rowbridge_ok("create", name, "-", *there, "--hbase-url", hbase_url, text=json.dumps(SALTED))
    assert json.loads(rowbridge_ok("import", name, "-", "--dry-run", "--json", *there, text=exported))["added"] == 200
    for counted in ("added", "unchanged"):
        assert json.loads(rowbridge_ok("import", name, "-", "--json", *there, text=exported))[counted] == 200
    assert rowbridge_ok("export", name, *there) == exported
    for command in ("flush", "compact", "verify", "check"):
        rowbridge_ok(command, name, *there)

    for command, said in ((("import", name, "-", "--replace"), "cannot be replaced"),
                          (("backup", tmp_path / "backup"), "HBase snapshot"),
                          (("get", name, "u0|0", "--hbase-url", "embedded"), "needs --hbase-url")):
        done = rowbridge(*command, *there, text=exported)
        assert done.returncode == 1 and said in done.stderr, done
    assert rowbridge_ok("export", name, *there, "--hbase-url", hbase_url) == exported


def test_a_copy_of_the_folder_cannot_drop_the_table(tmp_path, hbase_url, java):
    name = java.new_name()
    rowbridge_ok("create", name, "--data", tmp_path / "data", "--hbase-url", hbase_url)
    copy = shutil.copytree(tmp_path / "data", tmp_path / "copy")
    done = rowbridge("drop", name, "--data", copy)
    assert done.returncode == 1 and "is a copy" in done.stderr
    rowbridge_ok("drop", name, "--data", copy, "--hbase-url", "embedded")
    assert java.exists(name)


def test_the_setting_needs_the_flag_and_names_no_url(server, hbase_server):
    reply = server.client.request("PUT", "/t", {"settings": {"hbase": {"table": "t"}}})
    assert reply.status == 400 and "--hbase-url" in reply.body["error"]["reason"]
    assert hbase_server.client.request("PUT", "/t", {"settings": {"hbase": {"url": server.url}}}).status == 400
    server.client.ok("PUT", "/t")
    assert server.client.request("POST", "/t/_touch", {"ids": ["1"]}).status == 400


@pytest.mark.parametrize("by", ["flags", "url", "environment"])
def test_credentials_are_sent_and_never_kept(tmp_path, hbase_url, monkeypatch, by):
    with FaultProxy(hbase_url) as gateway:
        gateway.fault = lambda _: (401, None)
        flags = {"flags": (gateway.url, "--hbase-user", "ann", "--hbase-password", "s3cret"),
                 "url": (gateway.url.replace("//", "//ann:s3cret@"),), "environment": (gateway.url,)}[by]
        if by == "environment":
            monkeypatch.setenv("ROWBRIDGE_HBASE_USER", "ann")
            monkeypatch.setenv("ROWBRIDGE_HBASE_PASSWORD", "s3cret")
        done = rowbridge("create", "t", "--data", tmp_path, "--hbase-url", *flags)
        assert gateway.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"ann:s3cret").decode()
    assert done.returncode == 1 and "401" in done.stderr and "s3cret" not in done.stderr + done.stdout
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert gateway.url.encode() in kept and b"s3cret" not in kept


def test_a_read_only_server_on_an_embedded_folder_takes_no_write(tmp_path):
    rowbridge_ok("put", "t", "a", '{"n": 1}', "--data", tmp_path)
    with Server(tmp_path, "--read-only") as server:
        assert Table(server, "t").ids() == ["a"]
        for method, path in (("PUT", "/t/_doc/b"), ("PUT", "/other"), ("DELETE", "/t"), ("POST", "/t/_reindex")):
            assert Client(server.url).request(method, path, {}).status == 403
