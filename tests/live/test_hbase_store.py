"""The HBase store: its suites in C, and what it does when the gateway fails, lies or asks who is calling."""
import contextlib
import getpass
import json
import os
import pathlib
import random
import re
import subprocess
import threading
import time
import urllib.parse

import pytest

from bridge import Table, wait_until
from conftest import setting
from fault_proxy import CUT, GatewayProxy, Raw, certificate
from harness import Server, free_port
from outsider import PEER, Orders, pages

ROWS = 600
SCANNERS_MAX = 16
CALL_SECONDS = 90
SALTED = {"settings": {"rowkey": {"parts": ["n"], "salt": {"buckets": 40}}},
          "mappings": {"properties": {"n": {"type": "long"}}}}
NO_CONTENT = Raw(204, {}, b"")


def run_suite(suite, **variables):
    program = pathlib.Path(setting("ROWBRIDGE_PROGRAM")).with_name(suite)
    subprocess.run([program], env=os.environ | variables, check=True)


@pytest.mark.parametrize("suite", ["hbase_contract_test", "hbase_store_test", "hbase_filters_test"])
def test_suite(hbase_url, suite):
    run_suite(suite)


def test_the_model_with_the_embedded_index(hbase_url):
    run_suite("product_model_test", ROWBRIDGE_TEST_ROWS_URL=hbase_url)


def test_the_model_with_opensearch(hbase_url, opensearch_url):
    run_suite("product_model_test", ROWBRIDGE_TEST_ROWS_URL=hbase_url, ROWBRIDGE_TEST_INDEX_URL=opensearch_url)


def error(status, text="Unavailable"):
    return Raw(status, {"Content-Type": "text/plain"}, f"{text}\r\n".encode())


def reads_scanner(request):
    return request.method == "GET" and "/scanner/" in request.path


def is_stateless_scan(request):
    return "/*?" in request.path


def is_put(request):
    return request.method == "PUT" and "/row" in request.path


def create(server, java, body, **hbase):
    table = Table(server, java.new_name())
    settings = {**body.get("settings", {}), "hbase": {"poll_interval": "1h", "verify_interval": "1h", **hbase}}
    table.call("PUT", "", {**body, "settings": settings})
    return table


@pytest.fixture(scope="module")
def bridged(tmp_path_factory, hbase_url, java):
    """A salted table, a plain one, and the two proxies that stand for their gateways."""
    with GatewayProxy(hbase_url) as first, GatewayProxy(hbase_url) as second, \
            Server(tmp_path_factory.mktemp("data"), "--hbase-url", f"{first.url},{second.url}") as server:
        salted, plain = create(server, java, SALTED), create(server, java, {})
        salted.load({str(n): {"n": n} for n in range(ROWS)})
        assert salted.total() == ROWS
        yield salted, plain, (first, second)


@pytest.fixture
def faults(bridged):
    """Sets a fault, which is also given its proxy, on both gateways."""
    def inject(fault):
        for proxy in bridged[2]:
            proxy.requests.clear()
            proxy.fault = fault and (lambda request, proxy=proxy: fault(request, proxy))

    yield inject
    inject(None)


def scanned(table, **body):
    return [int(row["_id"]) for row in pages(table, "/_scan", {"start": [], "limit": 250, **body})]


def cut_short(request, proxy):
    """As the gateway answers when HBase fails after the first row: with that row, and no sign of trouble."""
    return proxy.forward(request._replace(path=re.sub(r"(n|limit)=\d+", r"\1=1", request.path, count=1)))


def test_a_scan_loses_no_row_to_passing_faults(bridged, faults):
    chance, struck = random.Random(1), set()
    kinds = {"end": NO_CONTENT, "cut": CUT, "busy": error(503), "forgotten": error(404, "Not found")}

    def strike(request, proxy):
        kind = chance.choice([*kinds, "short", *[None] * 10])
        if kind == "short" and (reads_scanner(request) or is_stateless_scan(request)):
            struck.add(kind)
            return cut_short(request, proxy)
        if kind in kinds and reads_scanner(request):
            struck.add(kind)
            return kinds[kind]
        return None

    faults(strike)
    assert scanned(bridged[0]) == list(range(ROWS))
    assert scanned(bridged[0], reverse=True, limit=ROWS) == list(reversed(range(ROWS)))
    assert struck == {*kinds, "short"}


def test_scanners_that_always_end_early_are_not_believed(bridged, faults):
    table = bridged[0]
    faults(lambda request, _: NO_CONTENT if reads_scanner(request) else None)
    assert scanned(table, limit=ROWS) == list(range(ROWS))
    faults(lambda request, _: NO_CONTENT if reads_scanner(request) else
           error(500) if is_stateless_scan(request) else None)
    assert table.client.request("POST", f"/{table.name}/_scan", {"start": []}).status == 503


def test_buckets_are_read_together_by_few_scanners_that_stay_at_their_gateway(bridged, faults):
    lock, open_at, most = threading.Lock(), {}, []

    def watch(request, proxy):
        scanner = request.path.split("?")[0].rpartition("/scanner/")[2]
        if request.method == "POST":
            answer = proxy.forward(request)
            with lock:
                open_at[answer.headers["Location"].rpartition("/")[2]] = proxy
                most.append(len(open_at))
            time.sleep(0.05)
            return answer
        if "/scanner/" in request.path:
            with lock:
                assert (open_at.pop(scanner) if request.method == "DELETE" else open_at[scanner]) is proxy
        return None

    faults(watch)
    assert scanned(bridged[0], limit=ROWS) == list(range(ROWS))
    assert not open_at and 4 <= max(most) <= SCANNERS_MAX


def test_one_gateway_of_two_is_enough(bridged, faults):
    salted, plain, (down, _) = bridged
    faults(lambda _, proxy: CUT if proxy is down else None)
    for n in range(4):
        plain.put("k", n=n)
        assert plain.call("GET", "/_source/k") == {"n": n}
    assert scanned(salted, limit=ROWS) == list(range(ROWS))


def test_a_404_is_not_an_absent_row(bridged, faults):
    table = bridged[1]
    table.put("there", n=1)
    faults(lambda request, _: None if "multiget" in request.path else error(404, "Not found"))
    assert table.call("GET", "/_source/there") == {"n": 1}
    faults(lambda *_: error(404, "Not found"))
    assert table.client.request("GET", f"/{table.name}/_doc/there").status == 503


@pytest.mark.parametrize("then", ["put", "delete"])
def test_a_failed_write_that_lands_late_undoes_no_later_one(bridged, faults, then):
    _, table, (proxy, _) = bridged
    held = []
    faults(lambda request, _: held.append(request) or error(504) if is_put(request) else None)
    assert table.client.request("PUT", f"/{table.name}/_doc/late-{then}", {"n": 1, "stale": True}).status == 503
    faults(None)
    table.client.request(then.upper(), f"/{table.name}/_doc/late-{then}", {"n": 2} if then == "put" else None)
    assert proxy.forward(held[0]).status == 200
    assert table.client.request("GET", f"/{table.name}/_doc/late-{then}").body.get("_source") == \
        ({"n": 2} if then == "put" else None)


def test_a_write_whose_answer_is_lost_is_indexed_all_the_same(bridged, faults):
    table = bridged[1]
    faults(lambda request, proxy: proxy.forward(request) and error(500) if is_put(request) else None)
    assert table.client.request("PUT", f"/{table.name}/_doc/unheard", {"n": 77}).status == 503
    assert table.ids({"term": {"n": 77}}) == ["unheard"]


def test_a_conditional_write_that_is_repeated_does_not_conflict_with_itself(bridged, faults):
    table, lost = bridged[1], []
    seq = table.call("PUT", "/_doc/twice", {"n": 1})["_seq_no"]
    faults(lambda request, proxy: lost.append(proxy.forward(request)) or CUT if is_put(request) and not lost else None)
    table.call("PUT", f"/_doc/twice?if_seq_no={seq}&if_primary_term=1", {"n": 2})
    assert lost and table.call("GET", "/_source/twice") == {"n": 2}


def test_a_read_only_gateway_is_scanned_without_scanners(bridged, faults):
    """The server remembers it, so this is the last test on `bridged`."""
    faults(lambda request, _: error(403, "Forbidden") if request.method != "GET" else None)
    assert scanned(bridged[0], limit=ROWS) == list(range(ROWS))
    faults(None)
    assert scanned(bridged[0], limit=ROWS) == list(range(ROWS))
    assert not any(request.method == "POST" for proxy in bridged[2] for request in proxy.requests)


def test_a_gateway_that_hangs_holds_up_no_timeout_status_or_stop(tmp_path, hbase_url, java):
    orders, released = Orders(java, 60), threading.Event()
    with GatewayProxy(hbase_url) as gateway, Server(tmp_path, "--hbase-url", gateway.url) as server:
        table = Table(server, "t")
        table.call("PUT", "", orders.schema(verify_interval="100ms"))
        assert orders.is_indexed_in(table)
        gateway.fault = lambda _: released.wait() and CUT
        try:
            for plan in ("index", "store"):
                reply = table.client.request("GET", f"/t/_search?timeout=500ms&plan={plan}")
                assert "past its timeout" in reply.body["error"]["reason"]
            assert "rows" not in table.call("GET", "/_status")
            began = time.monotonic()
            server.stop()
            assert time.monotonic() - began < CALL_SECONDS / 2
        finally:
            released.set()


def test_a_gateway_that_hangs_is_passed_over(tmp_path, hbase_url, java):
    orders, released = Orders(java, 10), threading.Event()
    with GatewayProxy(hbase_url) as hung, \
            Server(tmp_path, "--hbase-url", f"{hung.url},{hbase_url}") as server:
        table = Table(server, "t")
        table.call("PUT", "", orders.schema(poll_interval="1h", verify_interval="1h"))
        assert orders.is_indexed_in(table)
        hung.fault = lambda _: released.wait() and CUT
        try:
            statuses = [table.client.request("GET", "/t/_search?timeout=3s").status for _ in range(8)]
        finally:
            released.set()
        assert statuses.count(200) >= 6  # Taking turns would fail four.


def test_filters_are_pushed_down_across_regions(hbase_server, java):
    orders = Orders(java, 300)
    table = Table(hbase_server, orders.name)
    table.call("PUT", "", orders.schema())
    body = {"filter": "SingleColumnValueFilter('cf','city',=,'binary:Lima',true,true)", "columns": ["cf:city"],
            "full_scan": True, "limit": 30}
    assert [row["_id"] for row in pages(table, "/_scan", {**body, "start": []})] == orders.ids("Lima")
    stored = [row["key"] for row in pages(table, "/_scan", {**body, "start": "03", "stop": "17"})]
    assert stored == sorted(key for key in (orders.key_of(n) for n, row in orders.rows.items() if row["city"] == "Lima")
                            if "03" <= key < "17")
    assert [row["key"] for row in pages(table, "/_scan", {**body, "start": "17", "stop": "03", "reverse": True})] == \
        stored[::-1]
    table.call("DELETE")


def refusal(server, java):
    reply = server.client.request("PUT", f"/{java.new_name()}")
    assert reply.status == 503
    return json.dumps(reply.body)


def assert_it_works(server, java):
    table = create(server, java, {})
    table.load({"a": {"n": 1}, "b": {"n": 2}})
    table.delete("a")
    assert [row["_id"] for row in table.call("POST", "/_scan", {})["rows"]] == table.ids() == ["b"]
    table.call("DELETE")


def test_tls_is_verified(tmp_path, hbase_url, java):
    right, context = certificate(tmp_path, "right", "IP:127.0.0.1")
    other, _ = certificate(tmp_path, "other", "IP:127.0.0.1")
    with GatewayProxy(hbase_url, context) as proxy:
        for flags in ([], ["--hbase-ca", other]):
            with Server(tmp_path / "data", "--hbase-url", proxy.url, *flags) as server:
                assert "certificate" in refusal(server, java)
        assert not proxy.requests
        with Server(tmp_path / "data", "--hbase-url", proxy.url, "--hbase-ca", right) as server:
            assert_it_works(server, java)


@contextlib.contextmanager
def another_gateway(hbase_url, *settings):
    ports = [str(urllib.parse.urlsplit(hbase_url).port), str(free_port())]
    try:
        yield subprocess.run([PEER, "start-gateway", *ports, *settings], check=True, stdout=subprocess.PIPE,
                             text=True).stdout.strip()
    finally:
        subprocess.run([PEER, "stop-gateway", *ports], check=True)


@pytest.fixture
def kerberos(tmp_path, monkeypatch):
    """A real KDC. Gives the keytab of HTTP/localhost and of this user, and a function that gets the user a ticket."""
    home = pathlib.Path(subprocess.run([PEER.with_name("environment"), "kerberos", "krb5"], check=True,
                                       stdout=subprocess.PIPE, text=True).stdout.strip())
    address, config, keytab = f"127.0.0.1:{free_port()}", tmp_path / "krb5.conf", tmp_path / "keytab"
    config.write_text(f"""[libdefaults]
default_realm = ROWBRIDGE.TEST
dns_lookup_kdc = false
dns_canonicalize_hostname = false
qualify_shortname = ""
[realms]
ROWBRIDGE.TEST = {{
kdc = {address}
kdc_listen = {address}
kdc_tcp_listen = {address}
database_name = {tmp_path}/principals
key_stash_file = {tmp_path}/stash
}}
""")
    for name, value in {"KRB5_CONFIG": config, "KRB5_KDC_PROFILE": config, "KRB5CCNAME": tmp_path / "tickets",
                        "JAVA_TOOL_OPTIONS": f"-Djava.security.krb5.conf={config}"}.items():
        monkeypatch.setenv(name, str(value))
    subprocess.run([home / "sbin/kdb5_util", "create", "-s", "-P", "for-one-test"], check=True)
    for principal in ("HTTP/localhost", getpass.getuser()):
        for command in (["addprinc", "-randkey"], ["ktadd", "-k", keytab]):
            subprocess.run([home / "sbin/kadmin.local", *command, principal], check=True)
    kdc = subprocess.Popen([home / "sbin/krb5kdc", "-n"])
    kinit = [home / "bin/kinit", "-k", "-t", keytab, getpass.getuser()]
    yield keytab, lambda: wait_until(lambda: subprocess.run(kinit, check=False).returncode == 0)
    kdc.terminate()
    kdc.wait()


def test_a_gateway_that_demands_spnego(tmp_path, hbase_url, java, kerberos):
    keytab, get_ticket = kerberos
    with another_gateway(hbase_url, "hbase.rest.filter.classes=org.apache.hadoop.hbase.rest.filter.AuthFilter",
                         "hbase.rest.authentication.type=kerberos", "hbase.rest.csrf.enabled=true",
                         "hbase.rest.authentication.kerberos.name.rules=DEFAULT",
                         "hbase.rest.authentication.kerberos.principal=HTTP/localhost@ROWBRIDGE.TEST",
                         f"hbase.rest.authentication.kerberos.keytab={keytab}") as url:
        flags = ["--hbase-url", url.replace("127.0.0.1", "localhost"), "--hbase-auth", "spnego"]
        with Server(tmp_path / "data", *flags) as server:
            assert "credentials" in refusal(server, java)
            get_ticket()
            assert_it_works(server, java)
