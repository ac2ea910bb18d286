"""Where tasks run: threads or Dask, with progress and checkpoints."""
