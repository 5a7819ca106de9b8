"""The manual's examples run, in the order of their page, and its links lead somewhere.

`sh` blocks are commands. An `http` block is a request, and after a blank line a part of its reply, in which "..."
stands for any text. `json` blocks must parse. After `<!-- not run: REASON -->`, only flags are checked.
"""
import datetime
import gzip
import json
import os
import pathlib
import re
import shlex
import subprocess
from typing import NamedTuple

import pytest

from harness import free_port

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\s+)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OTHER_MACHINE = re.compile(r"https?://(?!(localhost|127\.0\.0\.1):9280)|\b(sudo|systemctl|0\.0\.0\.0)\b")
PROJECT_SCRIPT = re.compile(r"(^| )(\./run|tests/)", re.MULTILINE)  # CI runs these itself.

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


class Block(NamedTuple):
    runs: bool
    language: str
    text: str


def blocks(page):
    return [Block(not skip and not PROJECT_SCRIPT.search(text), language, text)
            for skip, language, text in BLOCK.findall(page.read_text())]


def write_files(folder):
    """The files that the examples speak of."""
    now = datetime.datetime.now(datetime.timezone.utc)
    times = [(now - datetime.timedelta(hours=i)).strftime("%Y-%m-%dT%H:%M:%SZ") for i in range(100)]
    messages = ["disk full", "fan speed back to normal", "lost the uplink"]
    rows = [f"dev-{i % 10},{time},{i},{i * 7 % 90},{messages[i % 3]}\n" for i, time in enumerate(times)]
    (folder / "events.csv").write_text("device,ts,seq,latency,message\n" + "".join(rows))
    (folder / "books.csv").write_text("title,year\nDune,1965\nDune Messiah,1969\nSolaris,1961\n")
    edits = [json.dumps({"user": f"u{i % 7}", "time": time, "page": f"Page {i}"}) for i, time in enumerate(times)]
    (folder / "edits.jsonl.gz").write_bytes(gzip.compress("\n".join(edits).encode()))
    (folder / "english.json").write_text('{"properties": {"message": {"type": "text", "analyzer": "english"}}}')


def preparation(text):
    """Loads the tables that a page uses but does not make."""
    for table, flags in ("events", "--key 'device,ts desc'"), ("books", ""):
        if not re.search(rf"(import |create |PUT /){table}\s|PUT \S+/{table}/_doc", text):
            yield f"rowbridge import {table} {table}.csv {flags} --data data"


def as_curl(request, reply_file):
    line, _, body = request.partition("\n")
    method, path = line.split(" ", 1)
    data = ["--data-binary", body] if body else []
    words = ["curl", "-X", method, f"localhost:9280{path}", "-o", reply_file, *data]
    return f"{shlex.join(words)} || {{ cat {reply_file} && false; }}"


def holds(actual, shown):
    if isinstance(shown, dict):
        return isinstance(actual, dict) and all(key in actual and holds(actual[key], shown[key]) for key in shown)
    if isinstance(shown, list):
        return isinstance(actual, list) and len(actual) >= len(shown) and all(map(holds, actual, shown))
    if isinstance(shown, str) and isinstance(actual, str):
        return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), actual) is not None
    return actual == shown


def examples(page):
    return [block for block in blocks(page) if block.runs and block.language in ("sh", "http")]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    commands, replies = list(preparation("".join(block.text for block in examples(page)))), {}
    for number, block in enumerate(examples(page)):
        assert not OTHER_MACHINE.search(block.text), f"this needs a `not run` note:\n{block.text}"
        if block.language == "sh":
            commands.append(block.text.replace("build/rowbridge", "rowbridge"))
            continue
        request, _, reply = block.text.partition("\n\n")
        commands.append(as_curl(request.strip(), f"reply-{number}"))
        if reply:
            replies[f"reply-{number}"] = json.loads(reply)

    port = free_port()
    write_files(tmp_path)
    (tmp_path / "page.sh").write_text("\n".join(commands).replace(":9280", f":{port}"))
    subprocess.run([ROOT / "tests/live/manual_shell", "./page.sh"], cwd=tmp_path, check=True, timeout=300,
                   env={**os.environ, "PORT": str(port)}, stdin=subprocess.DEVNULL)
    for name, shown in replies.items():
        actual = json.loads((tmp_path / name).read_text())
        assert holds(actual, shown), f"the page shows {shown}, but the reply is {actual}"


def usage(command, flag="--help"):
    return subprocess.run([os.environ["ROWBRIDGE_PROGRAM"], command, flag], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def flags(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


@each_page
def test_examples_are_well_formed(page):
    for block in blocks(page):
        assert block.language, f"this block names no language:\n{block.text}"
        if block.language == "json":
            json.loads(block.text)
        calls = re.findall(r"(?<!-u )\browbridge ([a-z]+)(.*)", block.text.replace("\\\n", " "))
        for command, rest in calls if block.language == "sh" and not block.runs else []:
            assert set(re.findall(r" (--[a-z-]+)", rest)) <= flags(usage(command)), block.text


def test_every_flag_and_route_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    named = flags(text) | {f"--{key}" for key in re.findall(r"`([a-z-]+)`", text)}  # As keys of the config file.
    assert flags(usage("help", "--man").replace("\\-", "-")) - named == set()
    tables = "".join(source.read_text() for source in (ROOT / "connectors/api").glob("*.c"))
    routes = set(re.findall(r'/(_[a-z_]+)[^"]*", API_(?:READ|WRITE|ADMIN)', tables))
    assert len(routes) > 30 and routes - set(re.findall(r"/(_[a-z_]+)", text)) == set()


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
