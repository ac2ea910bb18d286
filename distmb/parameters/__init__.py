"""Each variable's distribution given its parents: its forms, its estimation, and draws from it."""
