"""Graphs, with no data in sight: symmetry, orientation, order search and distances."""
