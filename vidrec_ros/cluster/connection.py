"""The way in to a cluster, which can be imported without Dask."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from vidrec_ros.errors import VidrecError

if TYPE_CHECKING:
    from vidrec_ros.cluster.scheduler import Cluster


@contextmanager
def cluster_at(address: str | None) -> Iterator[Cluster | None]:
    """Without an address there is none, and work stays on this machine."""
    if address is None:
        yield None
        return
    try:
        from vidrec_ros.cluster.scheduler import Cluster
    except ModuleNotFoundError as error:
        raise VidrecError(
            f"a scheduler needs Dask, and {error.name} is not installed; run `pip install '.[dask]'` in the checkout"
        ) from error
    with closing(Cluster(address)) as cluster:
        yield cluster
