"""What the commands show while they work."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


def print_warnings(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"warning: {line}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Yield a function that takes the share done and the step. The bar shows only on a terminal."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, since workers are forked
    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, disable=None, leave=False, miniters=0) as bar:

        def show(share: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.n = min(share, 1.0)
            bar.update(0)  # redraws at most ten times a second

        yield show
