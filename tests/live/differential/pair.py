"""The same rows in rowbridge and in OpenSearch, and the check of one request against both."""
import collections
import json
import random
import urllib.parse

from .compare import ORACLE_PREFIX, Difference, compare, compare_hits

TOTAL_DEFAULT = 10000
BULK_ROWS = 2000


def bulk(client, table, actions):
    """`actions` are (id, row), with None for the row to delete it."""
    for first in range(0, len(actions), BULK_ROWS):
        lines = []
        for row_id, row in actions[first:first + BULK_ROWS]:
            lines += [{"delete": {"_id": row_id}}] if row is None else [{"index": {"_id": row_id}}, row]
        reply = client.ok("POST", f"/{table}/_bulk", lines)
        assert not reply["errors"], next(item for item in reply["items"] if "error" in next(iter(item.values())))


def load_oracle(client, table, corpus):
    """Written once and in key order: deleted documents would count in its scores, and its ties go by arrival."""
    settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1, "requests.cache.enable": False,
                "analysis": corpus.analysis or {}}
    client.ok("PUT", f"/{ORACLE_PREFIX}{table}", {"settings": settings, "mappings": {"properties": corpus.properties}})
    bulk(client, ORACLE_PREFIX + table, list(corpus.rows.items()))
    client.ok("POST", f"/{ORACLE_PREFIX}{table}/_refresh")


def load_rowbridge(client, table, corpus, shards, churn):
    """In random order, over three flushes and two unflushed batches. With `churn`, some rows first have
    other contents, and some are deleted and come back."""
    settings = {"rowkey": corpus.rowkey, "analysis": corpus.analysis, "number_of_shards": shards,
                "number_of_replicas": 0}
    client.ok("PUT", f"/{table}", {"settings": {name: value for name, value in settings.items() if value is not None},
                                   "mappings": {"properties": corpus.properties}})
    rng = random.Random(table[-5:])
    key_fields = [part.split()[0] for part in corpus.rowkey["parts"]] if corpus.rowkey else []
    batches = [[] for _ in range(5)]
    for row_id, row in corpus.rows.items():
        last = rng.choices(range(5), [8, 4, 2, 1, 1])[0]
        batches[last].append((row_id, row))
        if churn and last > 0 and rng.random() < 0.3:
            other = corpus.rows[rng.choice(corpus.ids)]
            batches[rng.randrange(last)].append((row_id, {**other, **{name: row[name] for name in key_fields}}))
            if rng.random() < 0.3:
                batches[last].insert(-1, (row_id, None))
    for number, batch in enumerate(batches):
        bulk(client, table, batch)
        if number < 3:
            client.ok("POST", f"/{table}/_flush")
        client.ok("POST", f"/{table}/_count?plan=index")  # Has the index take this batch by itself.


def for_oracle(value, corpus):
    """A clause on a boolean scores its boost in rowbridge, on purpose, and by BM25 in OpenSearch."""
    if isinstance(value, list):
        return [for_oracle(item, corpus) for item in value]
    if not isinstance(value, dict):
        return value
    for kind in {"term", "match", "terms"} & value.keys():
        for field in corpus.of_type("boolean"):
            if field.name in value[kind]:
                options = value[kind] if kind == "terms" else value[kind][field.name]
                boost = options.get("boost", 1) if isinstance(options, dict) else 1
                return {**{name: for_oracle(item, corpus) for name, item in value.items() if name != kind},
                        "constant_score": {"filter": {kind: value[kind]}, "boost": boost}}
    return {name: for_oracle(item, corpus) for name, item in value.items()}


def expected_total(total, body):
    limit = body.get("track_total_hits", TOTAL_DEFAULT)
    if limit is False:
        return {}
    return {"total": total if limit is True or total["value"] <= limit else {"value": limit, "relation": "gte"}}


def reads_scores(body):
    """Whether the reply may depend on a score, which for a text clause the store cannot give."""
    def ranks(options):
        return "sort" not in options or options.get("track_scores") or "_score" in json.dumps(options["sort"])

    def top_hits(group):
        for definition in group.values():
            yield from [definition["top_hits"]] if "top_hits" in definition else top_hits(definition.get("aggs", {}))

    hits = [body] if body.get("size") != 0 else []
    return "min_score" in body or any(map(ranks, [*hits, *top_hits(body.get("aggs", {}))]))


class Pair:
    def __init__(self, rowbridge, oracle, tables, corpus, remote):
        self.rowbridge = rowbridge
        self.oracle = oracle
        self.tables = tables
        self.path = "/" + ",".join(tables)
        self.oracle_path = "/" + ",".join(ORACLE_PREFIX + table for table in tables)
        self.corpus = corpus
        self.remote = remote
        self.tally = collections.Counter()

    def ask_oracle(self, body):
        # With a bound on the total, OpenSearch takes shortcuts that change which of tied hits come back. With
        # no post filter it takes one for the total, and `exists` then misses text that has no tokens.
        # Over several shards it tells a later one the last hit so far. If that lacks a date with a format of its own,
        # the later shard's hits are all lost; a search in two phases tells nothing.
        phases = "?search_type=dfs_query_then_fetch" if len(self.tables) > 1 else ""
        return self.oracle.request("POST", f"{self.oracle_path}/_search{phases}",
                                   {"post_filter": {"match_all": {}}, **for_oracle(body, self.corpus),
                                    "track_total_hits": True})

    def ask(self, body, plan=None):
        return self.rowbridge.request("POST", f"{self.path}/_search" + (f"?plan={plan}" if plan else ""), body)

    def store_may_refuse(self, body):
        """Some clauses are rewritten from the index's terms, and a remote index does that by itself."""
        rewritten = any(mark in json.dumps(body) for mark in ("fuzz", "~", "phrase_prefix", "cross_fields"))
        return reads_scores(body) or (self.remote and rewritten)

    def check(self, body):
        """On the planner's choice and on the other plan. Returns both servers' replies, or None if both refuse."""
        theirs, ours = self.ask_oracle(body), self.ask(body)
        if theirs.status >= 500 and ours.status == 200:
            self.tally["failed in OpenSearch"] += 1
            return None
        if theirs.status != 200 or ours.status != 200:
            if theirs.status == 200 or ours.status != 400:
                causes = (reply.body.get("error", {}).get("root_cause", 200) for reply in (ours, theirs))
                raise Difference(f"status {ours.status} and {theirs.status}", *causes)
            self.tally["refused by both"] += 1
            return None
        self.tally["with matches"] += theirs.body["hits"]["total"]["value"] > 0
        self.compare_reply(body, ours.body, theirs.body)

        chosen = ours.body["plan"]["source"]
        self.tally[f"planned on the {chosen}"] += 1
        for plan in ("index", "store") if len(self.tables) > 1 else ("index",) if chosen == "store" else ("store",):
            forced = self.ask(body, plan)
            if plan == "store" and forced.status == 400 and self.store_may_refuse(body):
                continue
            if forced.status != 200:
                raise Difference(f"status with plan={plan}", forced.body, 200)
            self.tally[f"forced to the {plan}"] += 1
            self.compare_reply(body, forced.body, theirs.body)
            for part in () if self.remote else ("hits", "aggregations"):
                if forced.body.get(part) != ours.body.get(part):
                    raise Difference(f"{part} (plan={plan} against the other plan)", forced.body[part], ours.body[part])
        return ours.body, theirs.body

    def compare_reply(self, body, ours, theirs):
        hits = {name: value for name, value in theirs["hits"].items() if name != "total"}
        try:
            compare("hits", ours["hits"], {**hits, **expected_total(theirs["hits"]["total"], body)})
            compare("aggregations", ours.get("aggregations"), theirs.get("aggregations"))
            self.check_strangers(body, ours["hits"]["hits"], hits["hits"])
        except Difference as difference:
            difference.args = (f"on the {ours['plan']['source']}, {difference}",)
            raise

    def check_strangers(self, body, ours, theirs):
        """A hit that won a near tie at the edge of the page must have that score in OpenSearch too."""
        known = {hit["_id"] for hit in theirs}
        for hit in [hit for hit in ours if hit["_id"] not in known][:3]:
            clauses = [{"ids": {"values": [hit["_id"]]}}, body.get("post_filter", {"match_all": {}})]
            narrowed = {"bool": {"filter": clauses}}
            alone = {name: value for name, value in body.items() if name not in ("aggs", "from", "search_after")}
            compare_hits("hits.hits", [hit], self.ask_oracle({**alone, "post_filter": narrowed}).body["hits"]["hits"])

    def check_paging(self, body, ours, theirs):
        """The page after the one that was checked, by a cursor and by `search_after`."""
        hits = theirs["hits"]["hits"]
        rest = {name: value for name, value in body.items() if name not in ("aggs", "from")}
        if not hits:
            return
        following = self.ask_oracle({**rest, "from": body.get("from", 0) + len(hits)}).body["hits"]["hits"]
        if bool(following) != bool(ours.get("cursor")):
            raise Difference("cursor", ours.get("cursor"), f"{len(following)} more hits")
        if following:
            self.tally["cursors"] += 1
            page = self.ask({**rest, "cursor": ours["cursor"]})
            if page.status != 200:
                raise Difference("cursor", page.body, 200)
            compare_hits("cursor.hits", page.body["hits"]["hits"], following)
        if "sort" in hits[-1] and "_score" not in json.dumps(body["sort"]):
            self.tally["search_after"] += 1
            self.check({**rest, "search_after": hits[-1]["sort"]})

    def check_count(self, body):
        query = {"query": body.get("query", {"match_all": {}})}
        self.tally["counts"] += 1
        compare("count", self.rowbridge.ok("POST", f"{self.path}/_count", query)["count"],
                self.ask_oracle(query).body["hits"]["total"]["value"])

    def check_url(self, body):
        """A query string again, as `?q=`."""
        options = body.get("query", {}).get("query_string", {})
        names = {"query": "q", "default_field": "df", "default_operator": "default_operator"}
        if "query" in options and options.keys() <= names.keys() and "sort" not in body:
            self.tally["in the URL"] += 1
            path = "/_search?" + urllib.parse.urlencode({names[name]: value for name, value in options.items()})
            compare_hits("url.hits", self.rowbridge.ok("GET", self.path + path)["hits"]["hits"],
                         self.ask_oracle({"query": body["query"]}).body["hits"]["hits"])

    def check_snapshots(self, body, theirs):
        """All hits, by a scroll and from a point in time."""
        total = theirs["hits"]["total"]["value"]
        if not 0 < total <= 1000:
            return
        self.tally["scrolls"] += 1
        rest = {name: value for name, value in body.items() if name not in ("aggs", "from", "track_total_hits")}
        expected = self.ask_oracle({**rest, "size": total}).body["hits"]["hits"]
        rest["size"] = total // 3 + 1

        page, scrolled = self.rowbridge.ok("POST", f"{self.path}/_search?scroll=1m", rest), []
        while page["hits"]["hits"] and len(scrolled) <= total:
            scrolled += page["hits"]["hits"]
            page = self.rowbridge.ok("POST", "/_search/scroll", {"scroll": "1m", "scroll_id": page["_scroll_id"]})
        self.rowbridge.request("DELETE", "/_search/scroll", {"scroll_id": page["_scroll_id"]})
        compare_hits("scroll.hits", scrolled, expected)

        pit = self.rowbridge.ok("POST", f"{self.path}/_search/point_in_time?keep_alive=1m")["pit_id"]
        page = self.rowbridge.ok("POST", "/_search", {**rest, "size": total, "pit": {"id": pit}})
        self.rowbridge.ok("DELETE", "/_search/point_in_time", {"pit_id": [pit]})
        compare_hits("pit.hits", page["hits"]["hits"], expected)
