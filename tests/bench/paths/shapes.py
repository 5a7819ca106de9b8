"""Data and requests of unusual shapes. Each is timed at two sizes, to show whether the time grows faster than the work.

A shape is given a new server and its size, and yields what it timed.
"""
import gzip
import itertools
import random
import re
from collections.abc import Callable, Iterable, Iterator

from sources import dictionary

from .program import Connection, Request, json_lines

Timings = Iterator[tuple[str, float]]
TEXT = {"mappings": {"properties": {"s": {"type": "text"}}}}


def english(size: int) -> str:
    with gzip.open(dictionary("gcide"), "rt", encoding="latin-1") as text:
        return re.sub(r"\s+", " ", text.read(2 * size))[:size]


def load(c: Connection, rows: Iterable[object]) -> float:
    """Until they are searchable."""
    body = json_lines(line for number, row in enumerate(rows) for line in ({"index": {"_id": str(number)}}, row))
    return c.seconds("POST", "/t/_bulk", body) + c.seconds("POST", "/t/_refresh")


def again(c: Connection, *request: object) -> float:
    return c.median(itertools.repeat(request))


def search(c: Connection, query: object, **options: object) -> float:
    return again(c, "POST", "/t/_search", {"query": query, **options})


def wide_row(c: Connection, size: int) -> Timings:
    def cells(first: int) -> Request:
        return "PUT", "/t/_row/k", {"cells": {f"x:{n * 7919 % size}": f"value {n}" for n in range(first, first + 50)}}

    yield "fill it, 50 at a time", sum(c.seconds(*cells(first)) for first in range(0, size, 50))
    yield "get it", again(c, "GET", "/t/_row/k")
    yield "get one column", c.median(("GET", f"/t/_row/k?columns=x:{n}", None) for n in range(size))
    yield "flush", c.seconds("POST", "/t/_flush")
    yield "get one column, flushed", c.median(("GET", f"/t/_row/k?columns=x:{n}", None) for n in range(size))
    yield "delete one column", c.median(("DELETE", f"/t/_row/k?columns=x:{n}", None) for n in range(size))
    yield "page through its columns", again(
        c, "POST", "/t/_scan", {"prefix": "k", "filter": f"ColumnPaginationFilter(10,{size // 2})"})


def hot_row(c: Connection, size: int) -> Timings:
    updates = (line for n in range(size) for line in ({"update": {"_id": "0"}}, {"doc": {"n": n}}))
    load(c, [{"n": -1}])
    yield "update it in one bulk", c.seconds("POST", "/t/_bulk", json_lines(updates))
    yield "get it", again(c, "GET", "/t/_doc/0")
    yield "scan it", again(c, "POST", "/t/_scan", {})


def queue(c: Connection, size: int) -> Timings:
    load(c, ({"n": n} for n in range(size)))
    c.seconds("POST", "/t/_flush")
    yield "delete all but the last", c.seconds(
        "POST", "/t/_delete_by_query", {"query": {"bool": {"must_not": {"ids": {"values": ["9999"]}}}}})
    c.seconds("POST", "/t/_flush")
    yield "scan for the first", again(c, "POST", "/t/_scan", {"limit": 1})
    yield "search for it", search(c, {"match_all": {}})


def big_cell(c: Connection, size: int) -> Timings:
    c.seconds("PUT", "/t", {"mappings": {"dynamic": False}})
    yield "put it", c.seconds("PUT", "/t/_doc/1", {"s": english(size), "n": 1})
    yield "flush", c.seconds("POST", "/t/_flush")
    yield "get it", again(c, "GET", "/t/_doc/1")
    yield "get the cell beside it", again(c, "GET", "/t/_row/1?columns=d:n")
    yield "update the cell beside it", c.median(("POST", "/t/_update/1", {"doc": {"n": n}}) for n in range(2, 5))


def long_text(c: Connection, size: int) -> Timings:
    c.seconds("PUT", "/t", TEXT)
    yield "index it", load(c, [{"s": english(size)}])
    phrase = {"match_phrase": {"s": {"query": "of the", "slop": 2}}}
    yield "match a phrase", search(c, phrase, _source=False)
    yield "highlight a rare word", search(c, {"match": {"s": "abacus"}}, _source=False, highlight={"fields": {"s": {}}})
    yield "highlight a phrase", search(c, phrase, _source=False, highlight={"fields": {"s": {}}})


def chinese(c: Connection, size: int) -> Timings:
    draw = random.Random(1)
    characters = [chr(0x4E00 + n) for n in range(3000)]
    chances = list(itertools.accumulate(1 / (n + 3) for n in range(len(characters))))
    texts = ["".join(draw.choices(characters, cum_weights=chances, k=40)) + "。" for _ in range(size)]
    pairs = {"type": "text", "fields": {"pairs": {"type": "text", "analyzer": "cjk"}}}
    c.seconds("PUT", "/t", {"mappings": {"properties": {"s": pairs}}})
    yield "index by characters and pairs", load(c, ({"s": text} for text in texts))
    for work, field, options in (("a phrase of characters", "s", {}), ("a phrase of pairs", "s.pairs", {}),
                                 ("a phrase, highlighted", "s", {"highlight": {"fields": {"s": {}}}})):
        yield work, c.median(
            ("POST", "/t/_search", {"query": {"match_phrase": {field: text[5:8]}}, **options}) for text in texts)


def long_array(c: Connection, size: int) -> Timings:
    yield "index it", load(c, [{"a": [{"n": n, "s": f"w{n}"} for n in range(size)]}])
    yield "aggregate it", search(c, {"match_all": {}}, size=0, aggs={"s": {"terms": {"field": "a.s.keyword"}}})
    yield "filter its source", again(c, "GET", "/t/_doc/0?_source_includes=a.n")
    yield "fetch its fields", search(c, {"match_all": {}}, _source=False, fields=["*"])
    yield "highlight it", search(c, {"prefix": {"a.s": "w1"}}, _source=False, highlight={"fields": {"a.s": {}}})


def many_fields(c: Connection, size: int) -> Timings:
    c.seconds("PUT", "/t", {"settings": {"mapping.total_fields.limit": 10_000}})
    yield "map them, a row for each", load(c, ({f"f{n}": "word"} for n in range(size)))
    yield "put a row with all", c.seconds("PUT", "/t/_doc/all", {f"f{n}": "word" for n in range(size)})
    yield "flush", c.seconds("POST", "/t/_flush")
    yield "get that row", again(c, "GET", "/t/_doc/all")
    yield "fetch its fields", search(c, {"ids": {"values": ["all"]}}, fields=["*"])
    yield "highlight them", search(c, {"match": {"f1": "word"}}, highlight={"fields": {"*": {}}})
    yield "`_field_caps`", again(c, "GET", "/t/_field_caps?fields=*")
    yield "write a row, and find it", c.median(
        request for n in range(size) for request in [("PUT", f"/t/_doc/{n}?refresh", {"f1": "other"})])


def many_tables(c: Connection, size: int) -> Timings:
    rows = json_lines(line for n in range(size) for line in ({"index": {"_index": f"t{n}"}}, {"s": "word", "n": n}))
    yield "create them in one bulk", c.seconds("POST", "/_bulk", rows)
    yield "write to each", c.seconds("POST", "/_bulk", rows) + c.seconds("POST", "/_refresh")
    yield "search them", again(c, "POST", "/t*/_search?q=s:word", {"aggs": {"n": {"max": {"field": "n"}}}})
    yield "`_cat/indices`", again(c, "GET", "/_cat/indices")
    yield "`_field_caps`", again(c, "GET", "/_field_caps?fields=*")
    yield "`_metrics`", again(c, "GET", "/_metrics")
    yield "back them up", c.seconds("GET", "/_backup")
    yield "restore them", c.seconds("POST", "/_restore?replace", c.reply)
    yield "drop them", sum(c.seconds("DELETE", f"/t{n}") for n in range(size))


def long_request(c: Connection, size: int) -> Timings:
    load(c, ({"s": f"w{n} all", "n": n} for n in range(50_000)))
    numbers = range(0, size * 50, 50)
    yield "`should` of terms", search(c, {"bool": {"should": [{"term": {"s": f"w{n}"}} for n in numbers]}})
    yield "`should` of prefixes", search(c, {"bool": {"should": [{"prefix": {"s": f"w{n}"}} for n in numbers]}})
    yield "`should` of ranges", search(
        c, {"bool": {"should": [{"range": {"n": {"gte": n, "lt": n + 9}}} for n in numbers]}})
    yield "a query string", search(c, {"query_string": {"query": " ".join(f"s:w{n}" for n in numbers)}})
    yield "highlighted words", search(
        c, {"match": {"s": " ".join(f"w{n}" for n in numbers)}}, highlight={"fields": {"s": {}}})
    yield "`ids`, 50 times as many", search(c, {"ids": {"values": list(map(str, range(size * 50)))}})
    yield "`_mget`, 50 times as many", again(c, "POST", "/t/_mget", {"ids": list(map(str, range(size * 50)))})
    yield "a filter of prefixes", again(
        c, "POST", "/t/_scan", {"filter": " OR ".join(f"PrefixFilter('{n + 10_000}')" for n in numbers), "limit": size})


# The larger size of each. The smaller is a quarter of it.
SHAPES: dict[str, tuple[Callable[[Connection, int], Timings], int]] = {
    "A row of {:,} columns": (wide_row, 100_000),
    "A row with {:,} updates": (hot_row, 4000),
    "A queue of {:,} rows": (queue, 100_000),
    "A cell of {:,} bytes": (big_cell, 16_000_000),
    "A text of {:,} bytes": (long_text, 1_000_000),
    "{:,} rows of Chinese": (chinese, 100_000),
    "An array of {:,} objects": (long_array, 40_000),
    "{:,} text fields": (many_fields, 2000),
    "{:,} tables": (many_tables, 400),
    "A request of {:,} clauses": (long_request, 1000),
}
