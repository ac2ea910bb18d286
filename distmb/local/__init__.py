"""Searches around one variable: its neighbours, blanket or parent sets."""
