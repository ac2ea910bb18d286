"""A table is read once (files/), typed once (types/) and encoded once (encode.py)."""
