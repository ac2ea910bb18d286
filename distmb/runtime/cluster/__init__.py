"""The Dask backend. Nothing else in the runtime imports Dask."""
