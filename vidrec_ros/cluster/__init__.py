"""Running jobs on the workers of a Dask scheduler. Only `scheduler` needs Dask."""
