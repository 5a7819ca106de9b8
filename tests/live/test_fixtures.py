"""The parts of each released version's fixture that need a server or its peers; see tests/fixtures/make."""
import json
import os
import pathlib
import shutil
import subprocess

import pytest

from harness import Server

FIXTURES = pathlib.Path(__file__).parents[1] / "fixtures"
each_fixture = pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*/")), ids=lambda fixture: fixture.name)


def answers(*flags):
    path = f"{os.path.dirname(os.environ['ROWBRIDGE_PROGRAM'])}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run([FIXTURES / "questions", "events", *flags], env={**os.environ, "PATH": path}, check=True,
                          stdout=subprocess.PIPE, text=True).stdout


@each_fixture
def test_its_api_key_still_opens_it(fixture, tmp_path):
    with Server(shutil.copytree(fixture / "data", tmp_path / "data")) as server:
        assert server.client.request("GET", "/events/_count").status == 401
        key = (fixture / "key").read_text().strip()
        assert answers("--url", server.url, "--api-key", key) == (fixture / "events.answers").read_text()


@each_fixture
def test_its_rows_in_hbase_read_as_written(fixture, tmp_path, hbase_url, opensearch_url, index_prefix):
    def gateway(method, path, *body):
        subprocess.run(["curl", "--silent", "--show-error", "--fail-with-body", "-X", method, f"{hbase_url}/{path}",
                        "-H", "Content-Type: application/json", *body], check=True)

    table = json.loads((fixture / "hbase-schema.json").read_text())["name"]
    gateway("PUT", f"{table}/schema", "--data-binary", f"@{fixture}/hbase-schema.json")
    try:
        gateway("PUT", f"{table}/rows", "--data-binary", f"@{fixture}/hbase-rows.json")
        with Server(shutil.copytree(fixture / "beyond", tmp_path / "data"), "--hbase-url", hbase_url,
                    "--index-url", opensearch_url, "--index-prefix", index_prefix, "--index-claim") as server:
            assert answers("--url", server.url) == (fixture / "beyond.answers").read_text()
            assert server.client.ok("GET", "/local/_count?q=text:kept")["count"] == 1
    finally:
        gateway("DELETE", f"{table}/schema")
