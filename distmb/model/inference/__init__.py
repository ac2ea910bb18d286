"""The posterior of one variable given the rest of each row, blanks summed out."""
