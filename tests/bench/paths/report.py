"""Gathers figures as they come, and prints them as a Markdown table."""


def duration(seconds: float) -> str:
    if seconds < 0.002:
        return f"{seconds * 1e6:,.0f} µs"
    return f"{seconds * 1e3:,.1f} ms" if seconds < 0.02 else f"{seconds * 1e3:,.0f} ms"


class Report:
    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.columns: dict[str, None] = {}
        self.rows: dict[str, dict[str, str]] = {}

    def add(self, row: str, column: str, figure: str) -> None:
        self.columns[column] = None
        self.rows.setdefault(row, {})[column] = figure

    def print(self) -> None:
        if not self.rows:
            return
        print(f"\n| {self.heading} | {' | '.join(self.columns)} |\n| --- |{' ---: |' * len(self.columns)}")
        for row, figures in self.rows.items():
            print(f"| {row} | {' | '.join(figures.get(column, '') for column in self.columns)} |", flush=True)
