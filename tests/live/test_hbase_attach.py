"""A table that HBase's own Java client made and fills is attached, and followed as that client changes it."""
import itertools
import json
import threading
import time
import urllib.parse

import pytest

from bridge import Table, wait_until
from harness import Server
from outsider import FIRST_SECOND, Orders, pages, rowbridge, rowbridge_ok

NEVER = "365d"
LONG_AGO_MS = 1000 * 1500000000


@pytest.fixture(scope="module", params=["embedded", "remote"])
def bridge(request, tmp_path_factory, hbase_url):
    flags = ["--hbase-url", hbase_url]
    if request.param == "remote":
        flags += ["--index-url", request.getfixturevalue("opensearch_url"),
                  "--index-prefix", request.getfixturevalue("index_prefix") + "-"]
    with Server(tmp_path_factory.mktemp("data"), *flags) as running:
        yield running


@pytest.fixture
def attach(bridge):
    tables = []

    def attach(orders, **hbase):
        tables.append(Table(bridge, orders.name))
        tables[-1].call("PUT", "", orders.schema(**hbase))
        return tables[-1]

    yield attach
    for table in tables:
        table.client.request("DELETE", f"/{table.name}")


def path_of(key):
    return urllib.parse.quote(key, safe="")


def test_it_is_paged_searched_and_follows_changes(java, attach):
    orders = Orders(java, 600)
    assert orders.key_of(0) == "09|8423662134|A1001"
    table = attach(orders, verify_interval="1s")
    orders.assert_served_by(table)
    assert table.ids({"match": {"note": "number17"}}) == [orders.id_of(17)]
    assert table.call("GET", f"/_row/{path_of(orders.key_of(0))}")["_id"] == "1576337865|A1001"

    orders.put({3: {"city": "Riga"}, 700: {"city": "Riga", "units": 7}})
    orders.put({701: {"city": "Baku", "units": 1}}, stamp=LONG_AGO_MS)
    orders.delete(*range(20, 60))
    orders.delete(5, column="city")
    changed = time.time()
    orders.assert_served_by(table)
    wait_until(lambda: table.index()["verify_age_seconds"] < time.time() - changed)
    verified = table.search(size=0)["plan"]["verified_as_of"]
    assert verified >= time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(changed - 1))
    table.assert_clean()


def test_small_pages_pass_deleted_rows_and_the_ends_of_regions(java, attach):
    orders = Orders(java, 400)
    orders.delete(*(n for n in range(400) if n % 5 > 1))
    schema = {"settings": {"hbase": {"table": orders.name, "attach": True}}}
    orders.schema = lambda: schema  # With no rowkey, one scanner runs from region to region.
    table, keys = attach(orders), sorted(map(orders.key_of, orders.rows))
    for limit in (1, 7, 39, 150):
        assert [row["_id"] for row in pages(table, "/_scan", {"limit": limit})] == keys


def test_without_the_verify_puts_arrive_and_no_deleted_row_is_a_hit(java, attach):
    orders = Orders(java, 300)
    table = attach(orders, verify_interval=NEVER)
    assert orders.is_indexed_in(table)
    for city in ("Riga", "Baku"):  # The second changes a row that the poll has just seen.
        orders.put({1: {"city": city}, 400: {"city": city}})
        wait_until(lambda: orders.is_indexed_in(table))
    orders.put({2: {"city": "Riga"}}, stamp=int(time.time() + 50) * 1000)  # By a writer whose clock is ahead.
    wait_until(lambda: orders.is_indexed_in(table))
    orders.put({2: {"units": 4242}})
    wait_until(lambda: table.ids({"term": {"units": 4242}}) == [orders.id_of(2)])
    assert table.index()["poll_age_seconds"] < table.index()["verify_age_seconds"]

    table.call("PUT", "/_settings", {"hbase": {"poll_interval": NEVER}})
    wait_until(lambda: table.index()["poll_age_seconds"] > 2)
    in_lima = [n for n in sorted(orders.rows, reverse=True) if orders.rows[n]["city"] == "Lima"]
    gone, moved = in_lima[:30], in_lima[30]
    orders.delete(*gone)
    orders.put({moved: {"city": "Pune"}})
    assert not orders.is_indexed_in(table)
    assert table.ids({"term": {"city": "Lima"}}, size=10, _source=False) == orders.ids("Lima")[:10]

    touched = {"keys": [orders.key_of(n) for n in gone], "ids": [orders.id_of(moved)]}
    assert table.call("POST", "/_touch", touched) == {"touched": 31}
    assert orders.is_indexed_in(table)
    for bad in ({}, {"keys": [""]}, {"keys": [{}]}, {"ids": ["no id"]}, {"rows": []}):
        assert table.client.request("POST", f"/{table.name}/_touch", bad).status == 400


def test_rows_that_do_not_fit_are_listed_and_hide_no_other(java, attach):
    orders = Orders(java, 120)
    twin = "10" + orders.key_of(0)[2:]  # Of the first order, but in the wrong bucket.
    strays = ["!config", "07|later|A1", "07~", "zz", twin]
    orders.put({key: {"city": "Oslo"} for key in strays[:3]}, known=False)
    table = attach(orders, verify_interval="1s")
    assert orders.is_indexed_in(table) and len(table.failures()) == 3
    orders.put({key: {"city": "Oslo"} for key in strays[3:]}, stamp=LONG_AGO_MS, known=False)

    def listed():
        return sorted(failure["key"] for failure in table.call("GET", "/_failures")["failures"])

    wait_until(lambda: listed() == sorted(strays))
    assert table.search(size=0)["plan"]["failed_rows"] == 5
    on_store = table.call("POST", "/_search?plan=store", {"size": 999, "track_total_hits": True})["hits"]
    assert [hit["_id"] for hit in on_store["hits"]] == table.ids() == orders.ids()
    assert table.call("GET", "/_count?plan=store")["count"] == 120
    assert table.call("GET", "/_row/zz")["cells"] == {"cf:city": "Oslo"}
    table.assert_clean()

    orders.put({500: {"units": "many"}}, known=False)
    wait_until(lambda: "units" in table.failures().get(orders.id_of(500), ""))
    orders.delete(500, *strays)
    wait_until(lambda: not listed() and orders.is_indexed_in(table))


def test_it_is_left_as_it_is_unless_writable(java, bridge, attach):
    orders = Orders(java, 60)
    before = orders.digest()
    table = attach(orders)
    mapping = table.call("GET", "/_mapping")
    order = {"ts": 1576337865000, "id": "A1001", "city": "Riga", "units": 258}
    for method, path, body in (("POST", "/_doc", {**order, "unheard_of": 1}), ("POST", "/_import", [order]),
                               ("DELETE", f"/_doc/{path_of(orders.id_of(1))}", None),
                               ("PUT", f"/_row/{path_of(orders.key_of(1))}", {"cells": {"cf:city": "Riga"}})):
        reply = table.client.request(method, f"/{table.name}{path}", body)
        assert reply.status == 403 and "hbase.writable" in json.dumps(reply.body)
    table.job("reindex")
    table.job("verify", repair=True)
    table.call("POST", "/_flush")
    table.call("POST", "/_forcemerge")
    assert table.call("GET", "/_mapping") == mapping and orders.digest() == before
    assert table.client.request("PUT", f"/{table.name}/_settings", {"hbase.attach": False}).status == 400

    table.call("PUT", "/_settings", {"hbase.writable": True})
    reply = table.client.request("POST", f"/{table.name}/_doc", {**order, "unheard_of": 1})
    imported = rowbridge("import", table.name, "-", "--url", bridge.url, text=json.dumps({**order, "unheard_of": 1}))
    assert reply.status == 400 and "no new field" in imported.stderr and table.call("GET", "/_mapping") == mapping
    table.put(orders.id_of(0), **order)
    assert table.ids({"term": {"city": "Riga"}}) == [orders.id_of(0)]
    assert java.ask("read", orders.name, orders.row_of(0), "units") == "\\x00" * 6 + "\\x01\\x02"
    written = orders.digest()
    table.call("DELETE")
    assert orders.digest() == written


def order_of(orders, n, **changes):
    return {"ts": (FIRST_SECOND + n // 3) * 1000, "id": f"A{1001 + n}", **orders.rows.get(n, {}), **changes}


def test_the_same_row_again_is_a_no_op(java, attach):
    orders = Orders(java, 30)
    orders.put({1: {"unmapped": "stays"}}, known=False)
    orders.delete(2, column="city")
    table = attach(orders, writable=True)
    assert table.call("POST", "/_doc", order_of(orders, 40, units=7, price=2))["result"] == "created"
    before = orders.digest()
    as_read = table.call("GET", f"/_doc/{path_of(orders.id_of(3))}")["_source"]
    for same in (order_of(orders, 0), order_of(orders, 1), order_of(orders, 2, city=None), as_read,
                 order_of(orders, 40, units="7", price=2.0)):
        assert table.call("POST", "/_doc", same)["result"] == "noop"
    update = {"doc": {"units": orders.rows[1]["units"]}}
    assert table.call("POST", f"/_update/{path_of(orders.id_of(1))}", update)["result"] == "noop"
    for other in (order_of(orders, 0, units=501), order_of(orders, 0, city=None), order_of(orders, 2, city="Riga"),
                  order_of(orders, 40, units=7)):
        assert table.client.request("POST", f"/{table.name}/_doc", other).status == 409
    assert table.call("POST", "/_import", [order_of(orders, n) for n in range(30)])["unchanged"] == 30
    assert orders.digest() == before


def test_two_rows_of_one_import_never_share_a_key(java, attach):
    orders = Orders(java, 30)
    orders.put({5: {"units": 1}}, stamp=int(time.time() + 3600) * 1000)
    table = attach(orders, writable=True)

    def load(parameters, *rows):
        reply = table.call("POST", f"/_import?{parameters}", list(rows))
        takers = [error.get("taken_by") for error in reply["errors"]]
        return reply, (reply["added"], reply["changed"], reply["unchanged"], takers)

    firsts = [order_of(orders, 0, units=1000), order_of(orders, 1), order_of(orders, 40, units=1000)]
    seconds = [order_of(orders, n, units=2000) for n in (0, 1, 40)]
    reply, counts = load("overwrite=true", *firsts, *seconds)
    assert counts == (1, 1, 1, ["import"] * 3)
    later_part = f"overwrite=true&began_seq={reply['began_seq']}"
    assert load(later_part, *seconds, *firsts, order_of(orders, 2, units=3000))[1] == (0, 1, 3, ["import"] * 3)
    assert table.total({"term": {"units": 2000}}) == 0

    assert load("", seconds[0], *(order_of(orders, 41, units=n) for n in (1, 2)))[1] == (1, 0, 0, ["table", "import"])
    for rows in (seconds, firsts, seconds):  # Each import replaces the rows of the one just before.
        assert load("overwrite=true", *rows)[1] == (0, 3, 0, [])
    reply, counts = load("overwrite=true", order_of(orders, 5), order_of(orders, 5, units=2))
    assert counts == (0, 0, 1, [None]) and "stamped ahead" in reply["errors"][0]["reason"]


def test_verify_raises_no_false_alarm_while_others_put(java, attach):
    orders = Orders(java, 500)
    table = attach(orders, verify_interval=NEVER)
    assert orders.is_indexed_in(table)
    done = threading.Event()

    def keep_putting():
        for units in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            orders.put({units * 7 % 550: {"units": units}})

    writer = threading.Thread(target=keep_putting)
    writer.start()
    try:
        for _ in range(3):
            table.assert_clean()
    finally:
        done.set()
        writer.join()
    orders.delete(9)
    job = table.job("verify")
    assert not job["clean"] and job["examples"]["orphaned"] == [orders.id_of(9)]


def test_a_round_of_the_verify_keeps_its_pace_and_goes_on_after_a_restart(tmp_path, hbase_url, java):
    count = 16000  # The index is read in pages of 10,000.
    orders = Orders(java, count)
    with Server(tmp_path, "--hbase-url", hbase_url) as server:
        table = Table(server, "t")
        table.call("PUT", "", orders.schema(verify_interval=NEVER))
        wait_until(table.answers)
        orders.delete(count - 1, 0)  # On the first page, and on the last.
        began = time.monotonic()
        table.call("PUT", "/_settings", {"hbase": {"verify_interval": "100ms", "verify_rows_per_second": 2500}})
        wait_until(lambda: table.total() == count - 1)
        table.call("PUT", "/_settings", {"hbase.verify_rows_per_second": 1})
        assert time.monotonic() - began > 3.5
    orders.delete(count - 2)  # Behind the round, so only one that started over would find it.
    with Server(tmp_path) as server:
        table = Table(server, "t")
        table.call("PUT", "/_settings", {"hbase": {"verify_interval": NEVER, "verify_rows_per_second": 50000}})
        wait_until(lambda: table.total({"ids": {"values": [orders.id_of(0)]}}) == 0)
        assert table.total() == count - 2


@pytest.fixture(scope="module")
def orders(java):
    return Orders(java, 400)


@pytest.mark.parametrize("path, wrong, said", [
    ("settings.rowkey.salt.hash", "xxh3", ["the salt does not fit", "fits them"]),
    ("settings.rowkey.salt.buckets", 16, ["the salt does not fit"]),
    ("settings.rowkey.salt.buckets", 40, ["the salt does not fit"]),
    ("settings.rowkey.salt.on", ["ts"], ["the salt does not fit", "[unknown]"]),
    ("settings.rowkey.salt", {"buckets": 18, "hash": "unknown"}, ["more [buckets]"]),
    ("settings.rowkey.salt", None, ["the key layout does not fit"]),
    ("settings.rowkey.style", "binary", ["does not fit"]),
    ("settings.rowkey.parts", ["id", {"field": "ts", "unit": "s"}], ["the key layout does not fit"]),
    ("mappings.properties.id", None, ["a type"]),
    ("mappings.properties.units.type", "integer", ["[units]", "8 bytes"]),
    ("mappings.properties.units.type", "keyword", ["[units]"]),
    ("mappings.properties.units.type", "double", ["[units]"]),
    ("mappings.properties.city.type", "long", ["[city]", "encoding"]),
    ("mappings.properties.city.column", "other:city", ["family [other]"]),
    ("settings.hbase.table", "no_such_table", ["no table [no_such_table]"]),
    ("settings.hbase.table", "a/schema", ["cannot name"]),
])
def test_what_does_not_fit_the_sample_is_refused(hbase_server, orders, path, wrong, said):
    schema = part = orders.schema()
    *steps, last = path.split(".")
    for step in steps:
        part = part[step]
    part[last] = wrong
    if wrong is None:
        del part[last]
    reply = hbase_server.client.request("PUT", "/refused", schema)
    assert reply.status == 400 and all(words in reply.body["error"]["reason"] for words in said), reply
    assert hbase_server.client.request("HEAD", "/refused").status == 404


def test_an_unknown_hash_reads_every_bucket(hbase_server, orders):
    schema = orders.schema()
    schema["settings"]["rowkey"]["salt"]["hash"] = "unknown"
    table = Table(hbase_server, "unknown")
    table.call("PUT", "", schema)
    assert table.call("GET", f"/_doc/{path_of(orders.id_of(7))}")["_source"]["units"] == orders.rows[7]["units"]
    assert table.ids({"term": {"id": "A1008"}}) == [orders.id_of(7)]


def test_with_no_rowkey_any_key_is_an_id(hbase_server, orders):
    table = Table(hbase_server, "plain")
    table.call("PUT", "", {"settings": {"hbase": {"table": f"default:{orders.name}", "attach": True}},
                           "mappings": {"properties": {"note": {"type": "text", "column": "cf:note"}}}})
    assert table.ids({"match": {"note": "number0"}}) == ["09|8423662134|A1001"] and table.total() == 400


def test_the_command_line_shows_the_sample_and_needs_no_server(tmp_path, hbase_url, java):
    orders, data = Orders(java, 90), ("--data", tmp_path)
    schema = orders.schema()
    del schema["mappings"]["properties"]["paid"]
    schema["mappings"]["properties"]["typo"] = {"type": "long", "column": "cf:unitz"}
    shown = rowbridge_ok("create", "t", "-", *data, "--hbase-url", hbase_url, text=json.dumps(schema))
    assert "sampled 90 rows" in shown and shown.count('"units":') == 5 and shown.count("|84236621") == 5
    assert "In no sampled row: typo" in shown and "not indexed: cf:paid" in shown
    assert "A1018" in rowbridge_ok("search", "t", "note:number17", *data)
    orders.put({200: {"city": "Riga"}})
    assert "A1201" in rowbridge_ok("search", "t", "city:Riga", *data)
    assert "attached, read-only" in rowbridge_ok("status", "t", *data)
