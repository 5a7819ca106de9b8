"""Fixtures of the live tests. tests/live/run sets the environment that they read."""
import os
import pathlib
import shutil
import subprocess
import uuid

import pytest

from harness import Client, Server
from outsider import JavaClient


def setting(name):
    if not os.environ.get(name):
        pytest.skip(f"{name} is not set")
    return os.environ[name]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """An empty rowbridge for each test file, with `url` and `client`."""
    setting("ROWBRIDGE_PROGRAM")
    with Server(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(scope="session")
def opensearch_url():
    return setting("ROWBRIDGE_TEST_OPENSEARCH_URL")


@pytest.fixture(scope="session")
def opensearch(opensearch_url):
    client = Client(opensearch_url)
    yield client
    client.close()


@pytest.fixture(scope="module")
def index_prefix(opensearch):
    """A prefix of this test file's own. OpenSearch's indices that have it in their names are deleted after."""
    prefix = f"live{uuid.uuid4().hex[:10]}"
    yield prefix
    for index in opensearch.ok("GET", f"/_cat/indices/*{prefix}*?format=json&h=index"):
        opensearch.ok("DELETE", f"/{index['index']}")


@pytest.fixture(scope="session")
def hbase_url():
    return setting("ROWBRIDGE_TEST_HBASE_URL")


@pytest.fixture(scope="session")
def java(hbase_url):
    client = JavaClient(hbase_url)
    yield client
    client.close()


@pytest.fixture(scope="module")
def hbase_server(tmp_path_factory, hbase_url):
    """As `server`, with its rows in HBase."""
    with Server(tmp_path_factory.mktemp("data"), "--hbase-url", hbase_url) as running:
        yield running


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """Runs a script of node/, with its packages installed."""
    here = pathlib.Path(__file__).parent
    made = subprocess.run([here.parent / "peers" / "environment", "node", "nodejs"],
                          check=True, stdout=subprocess.PIPE, text=True)
    environment = {**os.environ, "PATH": f"{made.stdout.strip()}/bin{os.pathsep}{os.environ['PATH']}"}
    folder = tmp_path_factory.mktemp("node")
    shutil.copytree(here / "node", folder, ignore=shutil.ignore_patterns("node_modules"), dirs_exist_ok=True)

    def run(*command):
        subprocess.run(command, check=True, cwd=folder, env=environment, timeout=300)

    run("npm", "install", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    return lambda *arguments: run("node", *arguments)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which are not part of the project."""
    return pathlib.Path(setting("ROWBRIDGE_SHARED_DIR")) / "data"
