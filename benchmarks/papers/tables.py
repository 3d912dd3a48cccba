"""Results as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping


def print_table(title: str, columns: Iterable[object], rows: Mapping[str, Iterable[float | str]]) -> None:
    header = ["", *map(str, columns)]
    lines = [header, ["---"] * len(header)]
    for name, cells in rows.items():
        lines.append([name, *(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells)])
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
