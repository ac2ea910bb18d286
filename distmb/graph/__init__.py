"""Symmetry, V-structures, orientation, order search and distances."""
