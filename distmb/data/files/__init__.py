"""Read a table: a file for each format."""
