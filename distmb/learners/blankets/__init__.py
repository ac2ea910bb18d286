"""Blankets of many targets at once, and whole networks from them."""
