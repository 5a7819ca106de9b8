"""The rules that keep a remote index equal to the store, against a real OpenSearch behind a fault-injecting proxy."""
import itertools
import json
import random
import time
import uuid

import pytest

from bridge import Table, wait_until
from fault_proxy import CUT, FaultProxy
from harness import Server

KEYWORD = {"type": "keyword"}


@pytest.fixture
def proxy(opensearch_url):
    with FaultProxy(opensearch_url) as running:
        yield running


@pytest.fixture
def table(tmp_path, proxy, index_prefix):
    """Not created yet."""
    started = Table(Server(tmp_path / "data", "--index-url", proxy.url), f"{index_prefix}.{uuid.uuid4().hex[:6]}")
    yield started
    proxy.fault = None
    if started.server.process.returncode is None:
        started.server.stop()


def on_bulks(answer):
    return lambda request: answer(request) if request.is_bulk else None


def alias_holders(opensearch, table):
    return list(opensearch.ok("GET", f"/_alias/rowbridge-{table.name}"))


def test_the_alias_shows_live_rows_under_their_own_names(table, opensearch):
    table.call("PUT", "", {"settings": {"number_of_shards": 2, "number_of_replicas": 0}})
    table.load({"a": {"city": "Oslo"}, "b": {"city": "Lima"}})
    assert table.ids() == ["a", "b"]
    table.delete("b")
    assert table.total() == 1
    alias = table.index()["alias"]
    assert [hit["_id"] for hit in opensearch.ok("GET", f"/{alias}/_search")["hits"]["hits"]] == ["a"]
    assert opensearch.ok("GET", f"/{alias}/_count?q=city:oslo")["count"] == 1
    assert opensearch.request("PUT", f"/{alias}/_doc/x", {}).status == 400
    index = opensearch.ok("GET", f"/{alias}")[table.index()["name"]]
    assert index["mappings"]["_source"] == {"enabled": False}
    assert [index["settings"]["index"][f"number_of_{what}"] for what in ("shards", "replicas")] == ["2", "0"]
    table.call("DELETE")
    wait_until(lambda: not opensearch.ok("GET", f"/*{table.name}*"))


def test_an_alias_that_was_removed_comes_back(table, opensearch):
    table.put("k", n=1)
    assert table.total() == 1
    index = table.index()
    opensearch.ok("DELETE", f"/{index['name']}/_alias/{index['alias']}")
    table.assert_clean()
    assert alias_holders(opensearch, table) == [index["name"]]


def test_a_late_put_does_not_revive_a_deleted_row(table, proxy, opensearch):
    table.put("k", n=1)
    assert table.total() == 1
    late = proxy.bulks()[-1]
    opensearch.ok("PUT", f"/{table.index()['name']}/_settings", {"index.gc_deletes": "0s"})
    table.delete("k")
    assert table.total() == 0
    time.sleep(0.5)  # The cluster's clock for forgetting deletes ticks every 200 ms.
    assert proxy.forward(late)[1]["items"][0]["index"]["status"] == 409
    opensearch.ok("POST", f"/{table.index()['name']}/_refresh")
    assert table.total() == 0


def test_a_late_delete_does_not_remove_a_newer_row(table, proxy, opensearch):
    table.put("k", n=1)
    assert table.total() == 1
    table.delete("k")
    assert table.total() == 0
    late = proxy.bulks()[-1]
    table.put("k", n=2)
    assert table.total() == 1
    proxy.forward(late)
    opensearch.ok("POST", f"/{table.index()['name']}/_refresh")
    assert table.ids({"term": {"n": 2}}) == ["k"]


def test_old_tombstones_are_purged(table, opensearch):
    table.load({"old": {"n": 1}, "recent": {"n": 2}, "live": {"n": 3}})
    table.delete("old")
    table.delete("recent")
    assert table.total() == 1
    index = table.index()["name"]
    two_days_ago = int(time.time() - 2 * 86400) * 1000
    opensearch.ok("PUT", f"/{index}/_doc/old?refresh=true", {"_rowbridge": {"deleted": two_days_ago}})
    table.call("POST", "/_forcemerge")
    opensearch.ok("POST", f"/{index}/_refresh")
    assert {hit["_id"] for hit in opensearch.ok("GET", f"/{index}/_search")["hits"]["hits"]} == {"recent", "live"}


def test_a_late_bulk_neither_crosses_a_swap_nor_recreates_its_index(table, proxy, opensearch):
    table.put("k", n=1)
    assert table.total() == 1
    late = proxy.bulks()[-1]
    table.delete("k")
    table.job("reindex")
    wait_until(lambda: len(opensearch.ok("GET", f"/*{table.name}*")) == 1)
    assert proxy.forward(late)[1]["items"][0]["index"]["status"] == 404
    assert list(opensearch.ok("GET", f"/*{table.name}*")) == alias_holders(opensearch, table)
    assert table.total() == 0


def test_only_a_whole_refresh_makes_writes_visible(table, proxy):
    table.call("PUT", "", {"settings": {"number_of_shards": 3}})
    partial = (200, {"_shards": {"total": 3, "successful": 2, "failed": 1}})
    proxy.fault = lambda request: partial if "_refresh" in request.path else None
    table.load({str(n): {"n": n} for n in range(30)})
    reply = table.client.request("GET", f"/{table.name}/_search?plan=index")
    assert reply.status == 503 and "2 of the remote index's 3 shards" in json.dumps(reply.body)
    proxy.fault = None
    wait_until(table.answers)
    assert table.total() == 30
    assert not any("refresh" in bulk.path for bulk in proxy.bulks())


@pytest.mark.parametrize("damage", [{"timed_out": True}, {"_shards": {"total": 3, "successful": 2, "failed": 1}}])
def test_a_partial_answer_is_an_error(table, proxy, damage):
    table.put("k", n=1)
    assert table.total() == 1
    proxy.fault = lambda request: (200, proxy.forward(request)[1] | damage) if "_search" in request.path else None
    assert table.client.request("GET", f"/{table.name}/_search?plan=index").status == 503


def test_ranking_does_not_depend_on_the_sharding(table):
    rows = {str(n): {"text": "common " * (1 + n % 5) + "rare " * (n % 7 == 0) + "pad " * (n % 11)} for n in range(60)}
    rankings = []
    for shards in (1, 3):
        sharded = Table(table.server, f"{table.name}-{shards}")
        sharded.call("PUT", "", {"settings": {"number_of_shards": shards}})
        sharded.load(rows)
        hits = sharded.search({"match": {"text": "common rare"}})["hits"]["hits"]
        rankings.append([(hit["_id"], hit["_score"]) for hit in hits])
    assert len(rankings[0]) == 60 and rankings[0] == rankings[1]


def test_another_folder_gets_its_own_index_and_the_alias_only_if_it_claims_it(table, proxy, opensearch, tmp_path):
    table.load({"a": {"n": 1}, "b": {"n": 2}})
    assert table.total() == 2
    first = table.index()["name"]
    with Server(tmp_path / "other", "--index-url", proxy.url) as server:
        other = Table(server, table.name)
        other.put("c", n=3)
        assert other.ids() == ["c"]
        table.assert_clean()
        second = other.index()["name"]
        assert "--index-claim" in other.index()["warning"] and "alias" not in other.index()
        assert alias_holders(opensearch, table) == [first] != [second]
    for flags, holder in (((), first), (("--index-claim",), second)):
        with Server(tmp_path / "other", *flags) as server:
            other = Table(server, table.name)
            assert other.ids() == ["c"] and other.index()["name"] == second
            assert alias_holders(opensearch, table) == [holder]
    table.job("reindex")
    assert table.ids() == ["a", "b"] and alias_holders(opensearch, table) == [second]


@pytest.mark.parametrize("as_alias", [False, True])
def test_an_index_of_someone_else_is_never_touched(table, opensearch, as_alias):
    alias = f"rowbridge-{table.name}"
    theirs = f"{alias}-theirs" if as_alias else alias
    opensearch.ok("PUT", f"/{theirs}", {"aliases": {alias: {}}} if as_alias else {})
    opensearch.ok("PUT", f"/{theirs}/_doc/1?refresh=true", {"precious": True})
    before = opensearch.ok("GET", f"/*{table.name}*")
    table.put("k", n=1)
    reply = table.client.request("GET", f"/{table.name}/_search?plan=index")
    assert reply.status == 503 and "--index-prefix" in json.dumps(reply.body)
    table.call("DELETE")
    assert opensearch.ok("GET", f"/*{table.name}*") == before
    assert opensearch.ok("GET", f"/{alias}/_count")["count"] == 1


def test_items_that_get_429_are_sent_again_before_the_checkpoint_moves(table, proxy):
    table.put("first", n=0)
    table.call("POST", "/_flush")
    assert table.total() == 1
    checkpoint = table.index()["checkpoint"]
    busy = (429, "es_rejected_execution_exception")
    proxy.fault = on_bulks(lambda bulk: proxy.fail_items(bulk, lambda _, a, __: busy if a["_id"] in "24" else None))
    table.load({str(n): {"n": n} for n in range(1, 6)})
    wait_until(lambda: table.index()["retried_bulks"] >= 3)
    assert {action["_id"] for action, _ in proxy.bulks()[-1].items} == {"2", "4"}
    assert table.index()["checkpoint"] == checkpoint and table.index()["pending_rows"] == 5
    proxy.fault = None
    assert table.total() == 6 and not table.failures()


@pytest.mark.parametrize("fault", ["429", "503", "cut before", "cut after"])
def test_bulks_that_fail_whole_are_sent_again(table, proxy, fault):
    left = [3]

    def fail(bulk):
        left[0] -= 1
        if left[0] < 0:
            return None
        if fault == "cut after":
            proxy.forward(bulk)
        return CUT if fault.startswith("cut") else (int(fault), {"error": {"type": "injected", "reason": "busy"}})

    proxy.fault = on_bulks(fail)
    table.load({str(n): {"n": n} for n in range(50)})
    wait_until(table.answers)
    assert left[0] < 0 and table.total() == 50 and not table.failures()
    table.assert_clean()


def test_a_refused_row_is_listed_counted_and_retried(table, proxy, tmp_path):
    table.load({"a": {"v": "good"}, "b": {"v": "good"}})
    assert table.total() == 2
    novel = (400, "never_seen_exception")
    proxy.fault = on_bulks(lambda bulk: proxy.fail_items(bulk, lambda _, __, d: novel if d.get("v") == "bad" else None))
    table.load({"a": {"v": "bad"}, "b": {"v": "bad"}, "c": {"v": "good"}})
    reply = table.search()
    assert reply["hits"]["total"]["value"] == 1 and reply["plan"]["failed_rows"] == 2
    assert table.failures() == dict.fromkeys("ab", "never_seen_exception: injected")

    table.server.stop()
    table.server = Server(tmp_path / "data")
    assert table.ids() == ["c"] and set(table.failures()) == {"a", "b"}
    table.put("a", v="fixed")
    assert table.ids() == ["a", "c"] and set(table.failures()) == {"b"}

    refused_version = max(action["version"] for bulk in proxy.bulks() for action, _ in bulk.items)
    proxy.fault = None
    assert table.call("POST", "/_failures/_retry") == {"retried": 1, "failed_rows": 0}
    assert proxy.bulks()[-1].items[0][0]["version"] > refused_version
    assert table.ids() == ["a", "b", "c"] and "failed_rows" not in table.search()["plan"]


def test_an_export_or_a_delete_by_query_is_never_silently_short(table, proxy):
    proxy.fault = on_bulks(lambda bulk: (413, None) if b"refused" in bulk.body else None)
    table.load({"a": {"n": 1}, "b": {"n": 1, "v": "refused"}, "c": {"n": 2}})
    for route in ("_export", "_delete_by_query"):
        reply = table.client.request("POST", f"/{table.name}/{route}?q=n:1")
        assert reply.status == 409 and "plan=store" in reply.body["error"]["reason"]
    assert table.call("POST", "/_delete_by_query?q=n:1&plan=store")["deleted"] == 2
    assert table.call("POST", "/_delete_by_query?q=n:2")["deleted"] == 1


def test_bulks_are_split_for_a_small_request_limit(table, proxy):
    proxy.fault = on_bulks(lambda bulk: (413, None) if len(bulk.body) > 10_000 else None)
    table.load({f"{n:02}": {"text": "word " * (10_000 if n == 7 else 200)} for n in range(21)})
    assert table.total() == 20
    assert list(table.failures()) == ["07"] and "413" in table.failures()["07"]


@pytest.mark.parametrize("block, unblock", [
    (("POST", "_close", None), ("POST", "_open", None)),
    (("PUT", "_settings", {"index.blocks.write": True}), ("PUT", "_settings", {"index.blocks.write": False})),
])
def test_a_fault_of_the_index_is_not_blamed_on_rows(table, opensearch, block, unblock):
    table.put("a", n=1)
    assert table.total() == 1
    index = table.index()["name"]
    opensearch.ok(block[0], f"/{index}/{block[1]}", block[2])
    table.put("b", n=2)
    assert not table.answers() and not table.failures()
    opensearch.ok(unblock[0], f"/{index}/{unblock[1]}", unblock[2])
    wait_until(table.answers)
    assert table.total() == 2 and table.index()["name"] == index


def test_all_else_works_while_the_cluster_is_down(table, proxy):
    table.put("00", n=0)
    assert table.total() == 1
    proxy.fault = lambda _: CUT
    for n in range(1, 51):
        table.put(f"{n:02}", n=n)
    assert table.call("GET", "/_doc/50")["_source"] == {"n": 50}
    bounded = table.call("POST", "/_search", {"query": {"range": {"_id": {"gte": "45"}}}})
    assert bounded["hits"]["total"]["value"] == 6
    began = time.monotonic()
    reply = table.client.request("GET", f"/{table.name}/_search?q=n:7")
    assert reply.status == 503 and "unreachable" in json.dumps(reply.body) and time.monotonic() - began < 5
    assert table.index()["pending_rows"] == 50
    proxy.fault = None
    wait_until(lambda: table.index()["pending_rows"] == 0)
    assert table.total() == 51


def test_another_node_takes_over(tmp_path, proxy, opensearch_url, index_prefix):
    with FaultProxy(opensearch_url) as second, Server(tmp_path, "--index-url", f"{proxy.url},{second.url}/") as server:
        table = Table(server, f"{index_prefix}-failover")
        table.put("a", n=1)
        assert table.total() == 1 and proxy.requests and second.requests
        for number, (down, up) in enumerate([(proxy, second), (second, proxy)]):
            down.fault, up.fault = (lambda _: CUT), None
            table.put(str(number), n=1)
            assert table.total() == 2 + number


def test_eventual_hits_are_rechecked_and_the_page_refilled(table, proxy):
    table.load({key: {"v": "match"} for key in "abcdef"})
    assert table.total() == 6
    proxy.fault = on_bulks(lambda _: CUT)
    table.delete("a")
    table.delete("c")
    table.put("b", v="other")
    assert table.ids({"match": {"v": "match"}}, "&consistency=eventual", size=3) == ["d", "e", "f"]


@pytest.mark.parametrize("then", ["write", "delete", "search"])
def test_a_deleted_index_is_rebuilt(table, opensearch, then):
    table.load({str(n): {"n": n} for n in range(20)})
    assert table.total() == 20
    opensearch.ok("DELETE", f"/{table.index()['name']}")
    if then == "write":
        table.put("new", n=0)
    elif then == "delete":
        table.delete("0")
    assert table.total() == {"write": 21, "delete": 19, "search": 20}[then]
    assert list(opensearch.ok("GET", f"/*{table.name}*")) == alias_holders(opensearch, table)


def test_odd_keys_stay_distinct(table):
    keys = ["k" * 599 + "1", "k" * 599 + "2", "{", "a b", 'q"', "a/b", "line\n", "nul\0", "é" * 300]
    table.call("PUT", "", {"mappings": {"properties": {"v": KEYWORD}}})
    for key in keys:
        table.put(key, v="x")
    for binary in ("%5CxFE", "%5CxFF"):
        table.call("PUT", f"/_row/{binary}", {"cells": {"d:v": "x"}})
    everything = sorted(keys) + ["\\xFE", "\\xFF"]
    assert table.ids({"term": {"v": "x"}}) == everything
    assert table.ids({"ids": {"values": everything[3:]}}) == everything[3:]
    table.assert_clean()
    for key in everything:
        table.delete(key)
    assert table.total() == 0


def test_a_keyword_too_long_for_the_cluster_is_still_found(table):
    long, immense = "x" * 20_000, "x" * 40_000
    table.call("PUT", "", {"mappings": {"properties": {"v": KEYWORD, "other": KEYWORD}}})
    table.load({"a": {"v": immense, "other": "o"}, "b": {"v": long + "b"}, "c": {"v": "x"}, "d": {}, "e": {"v": long}})
    assert table.ids({"term": {"other": "o"}}) == ["a"] and not table.failures()
    assert table.ids({"terms": {"v": [long + "b", "x"]}}) == ["b", "c"]
    assert table.ids({"exists": {"field": "v"}}) == ["a", "b", "c", "e"]
    assert table.client.request("POST", f"/{table.name}/_search", {"query": {"term": {"v": immense}}}).status == 400
    assert table.search({"prefix": {"v": "x"}})["plan"]["approximate"]


@pytest.mark.parametrize("name", ["_doc_count", "_nested_path", "_feature", "_score", "a*", "\t", "\u2003"])
def test_a_name_that_means_something_to_the_cluster_is_a_field_like_any(table, name):
    table.load({"a": {name: "one word", "o": {name: 1}}, "b": {name: "two"}, "c": {"ab": "other"}})
    assert table.total() == 3 and not table.failures()
    assert table.total({"match": {name: "word"}}) == table.total({"term": {f"o.{name}": 1}}) == 1
    assert table.ids(sort={f"{name}.keyword": "desc"}) == ["b", "a", "c"]
    buckets = table.search(aggs={"all": {"terms": {"field": f"{name}.keyword"}}})["aggregations"]["all"]["buckets"]
    assert [bucket["key"] for bucket in buckets] == ["one word", "two"]
    nested = Table(table.server, f"{table.name}-nested")
    nested.load({"a": {name: {"inner": {"v": "x"}}}, "b": {}})
    assert nested.total({"term": {f"{name}.inner.v.keyword": "x"}}) == 1


@pytest.mark.parametrize("analyzer, folds", [("default", False), ("german", False), ("german", True)])
def test_words_are_found_though_the_cluster_stems_them_otherwise(table, analyzer, folds):
    filters = {"stem": {"type": "stemmer", "language": "german"},
               "fold": {"type": "asciifolding", "preserve_original": True}}
    chain = {"tokenizer": "standard", "filter": ["lowercase", *["fold"] * folds, "stem"]}
    text = {"type": "text"} | ({} if analyzer == "default" else {"analyzer": analyzer})
    table.call("PUT", "", {"settings": {"analysis": {"filter": filters, "analyzer": {analyzer: chain}}},
                           "mappings": {"properties": {"a": text, "b": text}}})
    words = ["Mueller", "aktuell", "Israel", "Häuser", "Poésie", "Noël"]
    table.load({word: {"a": f"Herr {word}", "b": "sonst"} for word in words})
    for word in words:
        match = {"match": {"a": {"query": f"{word}, Herr", "operator": "and"}}}
        for query in (match, {"bool": {"filter": match}}, {"query_string": {"query": word}},
                      {"bool": {"filter": {"match": {"a": f"{word} niemand"}}}},
                      {"multi_match": {"query": word, "type": "cross_fields", "fields": ["a", "b"]}}):
            assert table.ids(query) == [word], query


def test_text_with_no_tokens_is_counted_as_existing(table):
    table.load({"a": {"text": "word"}, "b": {"text": "..."}, "c": {}})
    assert table.total({"exists": {"field": "text"}}) == 2


def test_values_mean_there_what_they_mean_here(table):
    table.call("PUT", "", {"mappings": {"properties": {
        "day": {"type": "date", "format": "dd-MMM-yyyy", "fields": {"raw": KEYWORD}},
        "code": {"type": "keyword", "ignore_above": 3, "fields": {"words": {"type": "text"}}},
        "n": {"type": "long", "null_value": -1}}}})
    table.load({"a": {"day": "23-FEB-1919", "code": "far too long", "n": None},
                "b": {"day": "01-Jan-2020", "code": "ok"}})
    for query in ({"range": {"day": {"lt": "01-Jan-1950"}}}, {"term": {"day.raw": "23-FEB-1919"}},
                  {"match": {"code.words": "far"}}, {"term": {"n": -1}}):
        assert table.ids(query) == ["a"], query
    assert table.ids({"exists": {"field": "code"}}) == ["b"]
    assert table.ids(sort={"day.raw": "asc"}) == ["b", "a"]


@pytest.mark.parametrize("sort", ["_doc", {"_doc": "desc"}, "_id", {"n": "desc"}, ["tag", {"real": "desc"}], "day",
                                  "ip", {"n": {"missing": "_first"}}, [{"absent": {"unmapped_type": "long"}}, "tag"]])
def test_cursors_page_as_on_the_store(table, sort):
    types = {"k": "long", "n": "integer", "tag": "keyword", "real": "float", "day": "date", "ip": "ip"}
    table.call("PUT", "", {"settings": {"rowkey": {"parts": ["k desc"], "salt": {"buckets": 4}}, "number_of_shards": 3},
                           "mappings": {"properties": {name: {"type": kind} for name, kind in types.items()}}})
    table.load({str(k): {"k": k} | ({"n": k % 3, "tag": "ab"[k % 2], "real": k % 5 / 10, "day": (k % 4 - 2) * 10**10,
                                     "ip": f"10.0.0.{k % 3}"} if k % 4 else {}) for k in range(23)})
    expected = table.call("POST", "/_search?plan=store", {"sort": sort, "size": 100})["hits"]["hits"]
    pages = [table.search(sort=sort, size=4)]
    while pages[-1].get("cursor"):
        pages.append(table.search(sort=sort, size=4, cursor=pages[-1]["cursor"]))
    assert len(expected) == 23 and [hit for page in pages for hit in page["hits"]["hits"]] == expected


@pytest.mark.parametrize("shards", [1, 3])
def test_cursors_page_by_sums_means_and_medians(table, shards):
    """The cluster skips documents only in segments of some size, and fails only where rows lack the field."""
    rng = random.Random(1)
    table.call("PUT", "", {"settings": {"number_of_shards": shards, "number_of_replicas": 0},
                           "mappings": {"properties": {"n": {"type": "integer"}, "real": {"type": "double"}}}})
    for first, most in (0, 1), (250, 3), (500, 3):
        lists = [[rng.randrange(-5, 20) for _ in range(rng.randint(0, most))] for _ in range(300)]
        table.load({str(key): {"n": values, "real": values} for key, values in enumerate(lists, first)})
        assert table.total() == first + 300
    for field, mode, order in itertools.product(["n", "real"], ["sum", "avg", "median"], ["asc", "desc"]):
        body = {"sort": {field: {"mode": mode, "order": order}}, "_source": False}
        expected = table.call("POST", "/_search?plan=store", {**body, "size": 800})["hits"]["hits"]
        pages = [table.search(size=130, **body)]
        while pages[-1].get("cursor"):
            pages.append(table.search(size=130, cursor=pages[-1]["cursor"], **body))
        assert [hit for page in pages for hit in page["hits"]["hits"]] == expected, body


def test_a_scroll_holds_still(table):
    table.load({str(n): {"v": "old"} for n in range(6)})
    page = table.search({"match": {"v": "old"}}, "&scroll=1m", size=3)
    table.delete("4")
    assert table.total() == 5
    page = table.client.ok("POST", "/_search/scroll", {"scroll_id": page["_scroll_id"], "scroll": "1m"})
    assert [hit["_id"] for hit in page["hits"]["hits"]] == ["3", "4", "5"]


def test_expired_rows_leave_counts_and_aggregations(table):
    table.call("PUT", "", {"settings": {"ttl": "4s"}})
    table.put("a", n=1)
    wait_until(table.answers)
    time.sleep(2)
    table.put("b", n=2)
    wait_until(lambda: table.client.request("GET", f"/{table.name}/_doc/a").status == 404)
    reply = table.search(aggs={"sum": {"sum": {"field": "n"}}})
    assert reply["hits"]["total"]["value"] == 1 and reply["aggregations"]["sum"]["value"] == 2


def test_verify_names_and_repairs_what_others_did(table, proxy, opensearch):
    table.load({key: {"n": 1} for key in ("removed", "reverted", "revived", "overwritten", "kept")})
    assert table.total() == 5
    old = {action["_id"]: document for bulk in proxy.bulks() for action, document in bulk.items}
    table.put("reverted", n=2)
    table.delete("revived")
    assert table.total() == 4
    index = table.index()["name"]
    opensearch.ok("DELETE", f"/{index}/_doc/removed")
    opensearch.ok("PUT", f"/{index}/_doc/reverted?version=1000&version_type=external", old["reverted"])
    for key, document in (("revived", old["revived"]), ("added", {"n": 9}), ("copy", old["kept"]), ("overwritten", {})):
        opensearch.ok("PUT", f"/{index}/_doc/{key}?refresh=true", document)

    examples = table.job("verify")["examples"]
    assert set(examples["missing"]) == {"removed", "overwritten"} and examples["stale"] == ["reverted"]
    assert set(examples["orphaned"]) == {"revived", "added", "copy", "overwritten"}
    table.job("verify", repair=True)
    table.assert_clean()
    assert table.total() == 4 and table.total({"term": {"n": 2}}) == 1
    table.put("reverted", n=3)  # Its document's version is still far above the store's sequence.
    assert table.total({"term": {"n": 3}}) == 1


@pytest.mark.parametrize("step", ["PUT /rowbridge-", "_bulk", "_mapping", "_refresh", "_aliases", "DELETE /"])
@pytest.mark.parametrize("applied", [False, True])
def test_a_kill_at_any_step_of_a_rebuild_leaves_one_whole_index(table, proxy, opensearch, tmp_path, step, applied):
    table.load({str(n): {"n": n} for n in range(100)})
    table.call("POST", "/_flush")
    assert table.total() == 100
    process, live = table.server.process, table.index()["name"]

    def kill(request):
        if step not in f"{request.method} {request.path}" or (live in request.path and request.method != "DELETE"):
            return None
        if applied:
            proxy.forward(request)
        process.kill()
        return CUT

    proxy.fault = kill
    table.call("POST", "/_reindex", {})
    wait_until(lambda: process.poll() is not None)
    table.server.kill()
    proxy.fault = None
    assert len(alias_holders(opensearch, table)) == 1
    assert opensearch.ok("GET", f"/rowbridge-{table.name}/_count")["count"] == 100
    table.server = Server(tmp_path / "data")
    assert table.total() == 100
    wait_until(lambda: len(opensearch.ok("GET", f"/*{table.name}*")) == 1)
    assert table.total() == 100
