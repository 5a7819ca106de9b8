"""A file of the benchmarks' event rows, and a sample of them to make requests from."""
import json
import pathlib
import random
import subprocess
from collections.abc import Iterator
from typing import Any

from sources import BUILD, dictionary

SAMPLE_ROWS = 1000
DELETED_LEVELS = ["debug", "warn"]

Row = dict[str, Any]


class Events:
    def __init__(self, folder: pathlib.Path, count: int) -> None:
        self.count = count
        self.file = folder / "events.jsonl"
        with self.file.open("w") as out:
            subprocess.run([BUILD / "events_bench", str(count), dictionary("gcide")], stdout=out, check=True)
        # Those that the deletes will spare.
        self.kept = [row for row in self.every(max(1, count // SAMPLE_ROWS)) if row["level"] not in DELETED_LEVELS]
        random.Random(1).shuffle(self.kept)

    def every(self, step: int) -> Iterator[Row]:
        with self.file.open() as lines:
            yield from (json.loads(line) for number, line in enumerate(lines) if number % step == 0)

    @staticmethod
    def id(row: Row) -> str:
        return f"{row['device']}|{row['ts']}|{row['seq']}"
