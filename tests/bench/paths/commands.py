"""Each command on a folder, from start to exit."""
import pathlib
import shutil
from collections.abc import Iterator

from .events import Events
from .program import command
from .report import duration

KEY = "device,ts desc,seq"


def timed(data: pathlib.Path, memory: str, *arguments: object, **options: pathlib.Path) -> str:
    seconds, mebibytes = command(*arguments, "--data", data, "--memory", memory, **options)
    return f"{duration(seconds)}, {mebibytes:.0f} MiB"


def load(data: pathlib.Path, memory: str, file: pathlib.Path, buckets: int) -> str:
    return timed(data, memory, "import", "t", file, "--key", KEY, "--salt", buckets, "--type", "ts=long")


def imports(data: pathlib.Path, memory: str, events: Events) -> Iterator[tuple[str, str]]:
    """Into folders that are then removed, but for the CSV file's source, which is `data`."""
    other, csv = data.with_name("other"), data.with_name("events.csv")
    yield "`import` again, all unchanged", timed(data, memory, "import", "t", events.file)
    yield "`export --format csv`", timed(data, memory, "export", "t", "--format", "csv", output=csv)
    for work, file, buckets in (("`import` of CSV", csv, 50), ("`import --salt 1`", events.file, 1),
                                ("`import --salt 200`", events.file, 200)):
        yield work, load(other, memory, file, buckets)
        shutil.rmtree(other)
    csv.unlink()


def others(data: pathlib.Path, memory: str, events: Events) -> Iterator[tuple[str, str]]:
    row = events.kept[0]
    copy, restored = data.with_name("copy"), data.with_name("restored")
    for work, arguments in {
        "`get`": ("get", "t", events.id(row)),
        "`put`": ("put", "t", events.id(row), "x:seen=yes"),
        "`delete` of a column": ("delete", "t", events.id(row), "x:seen"),
        "`scan` of one key": ("scan", "t", "--prefix", f'["{row["device"]}"]', "--limit", 100),
        "`search`, one key": ("search", "t", f"device:{row['device']}"),
        "`search`, one word": ("search", "t", "message:water"),
        "`tables`": ("tables",),
        "`status`": ("status", "t"),
        "`export`": ("export", "t"),
        "`export --query`, one row in 25": ("export", "t", "--query", "level:error"),
        "`backup`": ("backup", copy, "--overwrite"),
        "`check`": ("check",),
        "`verify`": ("verify", "t"),
    }.items():
        yield work, timed(data, memory, *arguments)
    yield "`restore`", timed(restored, memory, "restore", copy)
    yield "`drop`", timed(restored, memory, "drop", "t")


def rewrites(data: pathlib.Path, memory: str) -> Iterator[tuple[str, str]]:
    """On a copy, since they would undo what updates and deletes have done to the files."""
    copy = shutil.copytree(data, data.with_name("rewritten"))
    for name in ("reindex", "compact"):
        yield f"`{name}`", timed(copy, memory, name, "t")
    shutil.rmtree(copy)
