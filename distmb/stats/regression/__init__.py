"""Regressions that pass over the rows. The flexible score judges by them, and `fit` keeps them."""
