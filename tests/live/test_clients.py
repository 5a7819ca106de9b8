"""The official clients, unchanged, against the server."""
import os
import pathlib
import socket
import ssl
import subprocess

import elasticsearch
import elasticsearch.helpers
import opensearchpy
import opensearchpy.helpers
import pytest

from harness import Server

HERE = pathlib.Path(__file__).parent
MAPPINGS = {"properties": {"title": {"type": "text"}, "shelf": {"type": "keyword"}, "pages": {"type": "integer"}}}
BOOKS = {f"b/{n}": {"title": f"the red book {n}" if n % 100 == 0 else f"book {n}", "shelf": f"s{n % 3}", "pages": n}
         for n in range(1200)}


class Library:
    """One client library, its helpers, and a table that it has made and loaded."""

    def __init__(self, module, client, index):
        self.module = module
        self.client = client
        self.index = index
        assert client.indices.create(index=index, body={"mappings": MAPPINGS})["acknowledged"]
        actions = ({"_index": index, "_id": key, "_source": book} for key, book in BOOKS.items())
        assert module.helpers.bulk(client, actions) == (len(BOOKS), [])


@pytest.fixture(params=["elasticsearch", "elasticsearch-gzip", "opensearch", "opensearch-gzip"])
def library(request, server):
    compress = request.param.endswith("gzip")
    if request.param.startswith("elasticsearch"):
        module, client = elasticsearch, elasticsearch.Elasticsearch(server.url, http_compress=compress)
    else:
        module, client = opensearchpy, opensearchpy.OpenSearch(server.url, http_compress=compress)
    yield Library(module, client, request.param)
    client.indices.delete(index=request.param)
    assert not client.indices.exists(index=request.param)
    client.close()


def test_the_server_describes_itself(library):
    client, index = library.client, library.index
    assert client.ping()
    assert client.info()["version"]["number"].startswith("8.")
    assert client.cluster.health(wait_for_status="yellow")["status"] == "green"
    assert client.indices.get_mapping(index=index)[index]["mappings"] == MAPPINGS
    assert client.field_caps(index=index, fields="pages")["fields"]["pages"]["integer"]["aggregatable"]
    assert list(client.cat.indices(format="json", h="index,docs.count")) == [{"index": index, "docs.count": "1200"}]


def test_documents(library):
    client, index = library.client, library.index
    book = client.get(index=index, id="b/7")
    assert book["_source"] == BOOKS["b/7"]
    assert client.get_source(index=index, id="b/7", _source_includes="shelf") == {"shelf": "s1"}
    assert [doc["found"] for doc in client.mget(index=index, body={"ids": ["b/1", "x"]})["docs"]] == [True, False]

    unchanged = {"if_seq_no": book["_seq_no"], "if_primary_term": book["_primary_term"]}
    assert client.update(index=index, id="b/7", body={"doc": {"pages": 8}}, **unchanged)["result"] == "updated"
    with pytest.raises(library.module.ConflictError):
        client.index(index=index, id="b/7", body={"pages": 9}, **unchanged)
    assert client.delete(index=index, id="b/7")["result"] == "deleted"
    assert not client.exists(index=index, id="b/7")
    with pytest.raises(library.module.NotFoundError):
        client.get(index=index, id="b/7")

    assert client.delete_by_query(index=index, body={"query": {"term": {"shelf": "s0"}}})["deleted"] == 400
    assert client.count(index=index)["count"] == 799


def test_bulk_reports_each_bad_row(library):
    actions = [{"_index": library.index, "_id": key, "pages": pages} for key, pages in [("x", 1), ("y", "many")]]
    loaded, failures = library.module.helpers.bulk(library.client, actions, raise_on_error=False)
    assert loaded == 1
    assert [(failure["index"]["_id"], failure["index"]["status"]) for failure in failures] == [("y", 400)]
    assert "pages" in failures[0]["index"]["error"]["reason"]


def test_search_and_aggregate(library):
    found = library.client.search(index=library.index, body={
        "query": {"match": {"title": "red"}}, "sort": [{"pages": "desc"}], "size": 2,
        "aggs": {"shelves": {"terms": {"field": "shelf"}, "aggs": {"longest": {"max": {"field": "pages"}}}}}})
    assert found["hits"]["total"] == {"value": 12, "relation": "eq"}
    assert [hit["_id"] for hit in found["hits"]["hits"]] == ["b/1100", "b/1000"]
    shelves = found["aggregations"]["shelves"]["buckets"]
    assert [(shelf["key"], shelf["doc_count"], shelf["longest"]["value"]) for shelf in shelves] == [
        ("s0", 4, 900), ("s1", 4, 1000), ("s2", 4, 1100)]

    both = library.client.msearch(index=library.index, body=[{}, {"size": 0}, {"index": "absent"}, {}])
    assert [response["status"] for response in both["responses"]] == [200, 404]


def test_scan_sees_one_snapshot(library):
    hits = library.module.helpers.scan(library.client, index=library.index, size=250)
    first = next(hits)
    library.client.delete_by_query(index=library.index, body={"query": {"match_all": {}}})
    scanned = [first, *hits]
    assert len(scanned) == len(BOOKS)
    assert {hit["_id"]: hit["_source"] for hit in scanned} == BOOKS


def test_point_in_time(library):
    client, index = library.client, library.index
    is_elastic = library.module is elasticsearch
    if is_elastic:
        pit = client.open_point_in_time(index=index, keep_alive="1m")["id"]
    else:
        pit = client.create_pit(index=index, keep_alive="1m")["pit_id"]
    client.delete(index=index, id="b/0")
    search = {"pit": {"id": pit}, "sort": ["pages"], "size": 1}
    assert client.search(body=search)["hits"]["hits"][0]["_id"] == "b/0"

    if is_elastic:
        assert client.close_point_in_time(id=pit)["num_freed"] == 1
    else:
        assert client.delete_pit(body={"pit_id": [pit]})["pits"] == [{"successful": True, "pit_id": pit}]
    with pytest.raises(library.module.NotFoundError):
        client.search(body=search)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_keys_over_tls(tmp_path):
    def output(*command):
        return subprocess.run(command, check=True, cwd=tmp_path, capture_output=True, text=True).stdout.strip()

    program, ca = os.environ["ROWBRIDGE_PROGRAM"], str(tmp_path / "cert.pem")
    output("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", ca,
           "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    writer, reader = (output(program, "keys", "create", level, "--access", level, "--data", "data")
                      for level in ("write", "read"))
    with Server(tmp_path / "data", "--tls-cert", ca, "--tls-key", str(tmp_path / "key.pem")) as server:
        with elasticsearch.Elasticsearch(server.url, ca_certs=ca, api_key=writer) as client:
            assert client.index(index="t", id="1", document={"n": 1})["result"] == "created"
            with pytest.raises(elasticsearch.AuthorizationException):
                client.options(api_key=("read", reader)).delete(index="t", id="1")
            with pytest.raises(elasticsearch.AuthenticationException):
                client.options(api_key="wrong").info()
        with opensearchpy.OpenSearch(server.url, ca_certs=ca, http_auth=("any", reader)) as client:
            assert client.count(index="t")["count"] == 1
        assert '"n":1' in output(program, "export", "t", "--url", server.url, "--ca", ca, "--api-key", reader)

        old = ssl.create_default_context(cafile=ca)
        old.set_ciphers("DEFAULT:@SECLEVEL=0")
        old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
        with socket.create_connection(("127.0.0.1", int(server.url.rsplit(":", 1)[1]))) as plain:
            with pytest.raises((ssl.SSLEOFError, ConnectionResetError)):
                old.wrap_socket(plain, server_hostname="127.0.0.1")


def test_node_client(server, node):
    node("client.mjs", server.url)
