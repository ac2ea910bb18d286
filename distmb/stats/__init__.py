"""Counting, independence tests and local scores."""
