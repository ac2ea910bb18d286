"""What is done to a column of numbers on its way to 16-bit codes."""
