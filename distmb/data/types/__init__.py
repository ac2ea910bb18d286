"""Type inference: decide whether each column is categorical, ordinal or continuous."""
