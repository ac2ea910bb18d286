"""The Markov-blanket algorithms of the survey, for one target: a file for each family."""
