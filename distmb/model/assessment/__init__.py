"""What a graph and a table say together: the effect of one column on another, and a check.

Both work from the rows themselves, not from fitted families, so their intervals and tests do not
rest on the model that they judge.
"""
