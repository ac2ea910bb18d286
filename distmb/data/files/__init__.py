"""Read a table.

`read.open_table` is the one way in. It hands a path to the reader that `formats` lists for its
extension, and anything else to `memory`. `read.read_table` then gives the whole table, and
`batches.open_batches` a few columns at a time.
"""
