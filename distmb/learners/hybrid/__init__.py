"""The default learner: tests propose, and a score decides."""
