"""A table of orders that another application keeps in HBase, and what that application knows to be in it."""
import collections
import copy
import os
import pathlib
import random
import subprocess
import urllib.parse
import uuid
from typing import Any, Optional

from bridge import Table, wait_until

HERE = pathlib.Path(__file__).parent
PEER = HERE.parent / "peers" / "hbase"
FIRST_SECOND = 1576337865
CITIES = ("Oslo", "Lima", "Pune", "Kyiv")
TYPE_LETTERS = {str: "s", int: "l", float: "d", bool: "b"}

SCHEMA = {
    "settings": {"rowkey": {"style": "text", "parts": [{"field": "ts", "order": "desc", "unit": "s"}, "id"],
                            "salt": {"buckets": 20, "on": ["id"], "hash": "java"}}},
    "mappings": {"properties": {
        "ts": {"type": "date"}, "id": {"type": "keyword"},
        "city": {"type": "keyword", "column": "cf:city"}, "note": {"type": "text", "column": "cf:note"},
        "units": {"type": "long", "column": "cf:units"}, "price": {"type": "double", "column": "cf:price"},
        "paid": {"type": "boolean", "column": "cf:paid"}}},
}


def rowbridge(*arguments: Any, text: Optional[str] = None) -> subprocess.CompletedProcess:
    command = [os.environ["ROWBRIDGE_PROGRAM"], *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False, timeout=300)


def rowbridge_ok(*arguments: Any, text: Optional[str] = None) -> str:
    done = rowbridge(*arguments, text=text)
    assert done.returncode == 0, done
    return done.stdout


class JavaClient:
    """Outsider.java, running. The tables that it names are dropped at its end."""

    def __init__(self, hbase_url: str) -> None:
        self.port = str(urllib.parse.urlsplit(hbase_url).port)
        self.process = subprocess.Popen([PEER, "java", self.port, "-XX:TieredStopAtLevel=1", HERE / "Outsider.java"],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self.tables: list[str] = []

    def ask(self, *words: Any) -> str:
        assert self.process.stdin and self.process.stdout
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the Java client ended at {words}"
        return answer.rstrip("\n")

    def new_name(self) -> str:
        self.tables.append(f"live{uuid.uuid4().hex[:10]}")
        return self.tables[-1]

    def exists(self, name: str) -> bool:
        return self.ask("exists", name) == "true"

    def close(self) -> None:
        for name in filter(self.exists, self.tables):
            self.ask("drop", name)
        self.process.communicate()


class Orders:
    """Split into four regions. Order N has the id A(1001 + N), and is N // 3 seconds newer than the first."""

    def __init__(self, java: JavaClient, count: int) -> None:
        self.java, self.name = java, java.new_name()
        self.rows: dict[int, dict] = {}
        java.ask("create", self.name, "cf")
        chance = random.Random(count)
        self.put({n: {"city": chance.choice(CITIES), "note": f"order number{n} {chance.choice(['red', 'blue'])}",
                      "units": chance.randint(-5, 500), "price": chance.randint(1, 9999) / 4, "paid": n % 2 == 0}
                  for n in range(count)})

    def schema(self, **hbase: Any) -> dict:
        schema: dict = copy.deepcopy(SCHEMA)
        schema["settings"]["hbase"] = {"table": self.name, "attach": True, **hbase}
        return schema

    @staticmethod
    def id_of(n: int) -> str:
        return f"{FIRST_SECOND + n // 3}|A{1001 + n}"

    @staticmethod
    def row_of(order: Any) -> str:
        """An order's number, or a key as it is."""
        return f"={order}" if isinstance(order, str) else f"A{1001 + order}@{FIRST_SECOND + order // 3}"

    def key_of(self, n: int) -> str:
        return self.java.ask("key", self.name, self.row_of(n))

    def put(self, changes: dict, stamp: Any = "", known: bool = True) -> None:
        for order, cells in changes.items():
            typed = [word for name, value in cells.items() for word in (name, f"{TYPE_LETTERS[type(value)]}:{value}")]
            self.java.ask("put", self.name, self.row_of(order), stamp, *typed)
            if known:
                self.rows.setdefault(order, {}).update(cells)
        self.java.ask("send", self.name)

    def delete(self, *orders: Any, column: Optional[str] = None) -> None:
        for order in orders:
            self.java.ask("delete", self.name, self.row_of(order), *[column] * bool(column))
            (self.rows[order] if column else self.rows).pop(column or order, None)
        self.java.ask("send", self.name)

    def digest(self) -> str:
        return self.java.ask("digest", self.name)

    def ids(self, city: Optional[str] = None) -> list:
        """In key order: the newest first."""
        ordered = sorted(self.rows, key=lambda n: (-(n // 3), f"A{1001 + n}"))
        return [self.id_of(n) for n in ordered if city in (None, self.rows[n].get("city"))]

    def figures(self) -> tuple:
        cities = collections.Counter(row["city"] for row in self.rows.values() if "city" in row)
        return len(self.rows), dict(cities), sum(row.get("units", 0) for row in self.rows.values())

    def is_indexed_in(self, table: Table) -> bool:
        """By totals and aggregations, which no recheck against HBase corrects."""
        aggs = {"cities": {"terms": {"field": "city", "size": 99}}, "units": {"sum": {"field": "units"}}}
        reply = table.search(size=0, track_total_hits=True, aggs=aggs)
        cities = {bucket["key"]: bucket["doc_count"] for bucket in reply["aggregations"]["cities"]["buckets"]}
        return self.figures() == (reply["hits"]["total"]["value"], cities, reply["aggregations"]["units"]["value"])

    def assert_served_by(self, table: Table) -> None:
        """It converges; and then pages of a scan and of both plans give each row once, in order and decoded."""
        wait_until(lambda: self.is_indexed_in(table))
        assert [row["_id"] for row in pages(table, "/_scan", {"start": [], "limit": 170})] == self.ids()
        hits = pages(table, "/_search", {"query": {"term": {"city": "Lima"}}, "sort": ["_doc"], "size": 70})
        assert [hit["_id"] for hit in hits] == self.ids("Lima")
        sources = {self.id_of(n): row for n, row in self.rows.items()}
        for hit in hits:
            assert hit["_source"] == {**sources[hit["_id"]], "ts": hit["_source"]["ts"], "id": hit["_id"][11:]}
        bounded = {"bool": {"filter": [{"range": {"ts": {"gte": FIRST_SECOND * 1000}}}, {"term": {"city": "Oslo"}}]}}
        assert table.call("POST", "/_plan", {"query": bounded})["plan"]["source"] == "store"
        hits = pages(table, "/_search", {"query": bounded, "sort": ["_doc"], "size": 70})
        assert [hit["_id"] for hit in hits] == self.ids("Oslo")


def pages(table: Table, route: str, body: dict) -> list:
    found: list = []
    cursor: dict = {}
    while True:
        reply = table.call("POST", route, {**body, **cursor})
        found += reply["rows"] if "rows" in reply else reply["hits"]["hits"]
        if not reply.get("cursor"):
            return found
        cursor = {"cursor": reply["cursor"]}
