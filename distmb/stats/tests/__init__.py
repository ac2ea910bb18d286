"""Conditional independence tests, a file each. catalog.py names them."""
