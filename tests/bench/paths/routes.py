"""The routes over HTTP, on the event rows. Every request is made from another row."""
import itertools
import urllib.parse
from collections.abc import Callable, Iterator

from .events import DELETED_LEVELS, Events, Row
from .program import Connection, Request, json_lines

BULK_ROWS = 5000
PAGE_ROWS = 1000
PAGES = 10


def at(route: str, row: Row) -> str:
    return f"/t/{route}/{urllib.parse.quote(Events.id(row))}"


def word(row: Row) -> str:
    return max(row["message"].split(), key=len)


def scan(**options: object) -> Request:
    return "POST", "/t/_scan", options


def search(query: object, **options: object) -> Request:
    return "POST", "/t/_search", {"query": query, **options}


def in_message(kind: str, value: object, **options: object) -> Request:
    return search({kind: {"message": value}}, **options)


def kinds(events: Events) -> dict[str, Callable[[Row], Request]]:
    failed = "SingleColumnValueFilter('d','level',=,'binary:error')"

    def beside(row: Row, count: int) -> list[Row]:
        return [events.kept[(row["ts"] + i) % len(events.kept)] for i in range(count)]

    def since(row: Row) -> object:
        return {"range": {"latency_ms": {"gte": row["latency_ms"] % 50}}}

    return {
        "`_row` get": lambda row: ("GET", at("_row", row) + "?by=id", None),
        "`_row` get of one column": lambda row: ("GET", at("_row", row) + "?by=id&columns=d:level", None),
        "`_mget` of 100": lambda row: ("POST", "/t/_mget", {"ids": list(map(events.id, beside(row, 100)))}),
        "`_scan`, up to 100 rows of one key": lambda row: scan(prefix=[row["device"]], limit=100),
        "`_scan`, the same in reverse": lambda row: scan(prefix=[row["device"]], limit=100, reverse=True),
        "`_scan`, 20 rows across 50 buckets": lambda row: scan(start=[row["device"], row["ts"]], limit=20),
        "`_scan`, up to 10 by a filter": lambda row: scan(prefix=[row["device"]], limit=10, filter=failed),
        "`_scan`, a filter over every row": lambda row: scan(
            full_scan=True, filter=f"SingleColumnValueFilter('d','message',=,'substring:{row['message'][:40]}')"),
        "`match`": lambda row: in_message("match", word(row)),
        "`match`, highlighted": lambda row: in_message("match", word(row), highlight={"fields": {"message": {}}}),
        "`match`, on the store within a key": lambda row: search(
            {"bool": {"filter": [{"term": {"device": row["device"]}}, {"match": {"message": word(row)}}]}}),
        "`_msearch` of 10": lambda row: ("POST", "/t/_msearch", json_lines(
            line for other in beside(row, 10) for line in ({}, {"query": {"match": {"message": word(other)}}}))),
        "`ids`, 100": lambda row: search({"ids": {"values": list(map(events.id, beside(row, 100)))}}),
        "`terms`, 500 numbers": lambda row: search({"terms": {"bytes": [o["bytes"] for o in beside(row, 500)]}}),
        "`prefix` of 3 letters": lambda row: in_message("prefix", word(row)[:3]),
        "`wildcard`, `ab*yz`": lambda row: in_message("wildcard", f"{word(row)[:2]}*{word(row)[-2:]}"),
        "`wildcard`, `*mno*`": lambda row: in_message("wildcard", f"*{word(row)[1:5]}*"),
        "`regexp`": lambda row: in_message("regexp", f"[a-m]{word(row)[1:4]}.*(s|ed|ing)"),
        "`fuzzy`": lambda row: in_message("fuzzy", word(row)[:-1] + "q"),
        "`match_phrase_prefix`": lambda row: in_message("match_phrase_prefix", " ".join(row["message"].split()[:3])),
        "`?q=`, two words in any field": lambda row: (
            "GET", f"/t/_search?q={word(row)}+AND+{row['region']}", None),
        "1,000 hits": lambda row: search(since(row), size=PAGE_ROWS),
        "10 hits from 9,990 on, sorted": lambda row: search(since(row), sort="bytes", **{"from": 9990}),
        "`search_after`, deep": lambda row: search(since(row), sort="bytes", search_after=[row["bytes"]]),
        "`_plan`": lambda row: ("POST", "/t/_plan", {"query": {"term": {"device": row["device"]}}}),
        "`_analyze`": lambda row: ("POST", "/t/_analyze", {"analyzer": "english", "text": row["message"]}),
        "`_mapping`": lambda row: ("GET", "/t/_mapping", None),
        "`_field_caps`": lambda row: ("GET", "/t/_field_caps?fields=*", None),
        "`_status`": lambda row: ("GET", "/t/_status", None),
        "`_cat/indices`": lambda row: ("GET", "/_cat/indices", None),
        "`_cluster/health`": lambda row: ("GET", "/_cluster/health", None),
        "`_metrics`": lambda row: ("GET", "/_metrics", None),
        "`_row` put, synced": lambda row: ("PUT", at("_row", row) + "?by=id", {"cells": {"x:seen": "yes"}}),
        "`_update`, synced": lambda row: ("POST", at("_update", row), {"doc": {"status": 1}, "detect_noop": False}),
        "`_doc` delete, synced": lambda row: ("DELETE", at("_doc", row), None),
    }


def scroll_pages(c: Connection, **body: object) -> Iterator[Request]:
    c.seconds("POST", "/t/_search?scroll=1m", {"size": PAGE_ROWS, **body})
    scroll_id = c.json()["_scroll_id"]
    for _ in range(PAGES):
        yield "POST", "/_search/scroll", {"scroll": "1m", "scroll_id": scroll_id}
        if len(c.json()["hits"]["hits"]) < PAGE_ROWS:
            break
    c.seconds("DELETE", "/_search/scroll/_all")


def cursor_pages(c: Connection, **body: object) -> Iterator[Request]:
    cursor: dict[str, str] = {}
    for _ in range(PAGES):
        yield "POST", "/t/_search", {"size": PAGE_ROWS, **body, **cursor}
        if "cursor" not in c.json():
            break
        cursor = {"cursor": c.json()["cursor"]}


def time_all(c: Connection, events: Events) -> Iterator[tuple[str, float]]:
    yield "A scroll's next 1,000", c.median(scroll_pages(c, sort="_doc"))
    yield "The same, sorted by a field", c.median(scroll_pages(c, sort="bytes"))
    yield "A cursor's next 1,000, sorted by a field", c.median(cursor_pages(c, sort="bytes"))
    for name, make in kinds(events).items():
        yield name, c.median(map(make, events.kept))
    c.seconds("POST", "/t/_bulk", json_lines(
        line for row in events.kept for line in ({"index": {"_id": events.id(row)}}, row)))


def churn(c: Connection, events: Events) -> Iterator[tuple[str, float]]:
    """Updates a third of the rows and deletes a quarter. Each time lasts until the index has the changes."""
    rows = events.every(3)
    seconds = 0.0
    while batch := list(itertools.islice(rows, BULK_ROWS)):
        seconds += c.seconds("POST", "/t/_bulk", json_lines(
            line for row in batch for line in ({"update": {"_id": events.id(row)}}, {"doc": {"status": 418}})))
    yield "`_bulk` updates of a third of the rows", seconds + c.seconds("POST", "/t/_refresh")
    seconds = c.seconds("POST", f"/t/_delete_by_query?q=level:({'+'.join(DELETED_LEVELS)})")
    yield "`_delete_by_query` of a quarter", seconds + c.seconds("POST", "/t/_refresh")
