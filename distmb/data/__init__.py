"""Read, type and encode a table; prior knowledge."""
