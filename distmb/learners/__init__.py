"""The pipelines that turn a table into a graph."""
