"""Results, parameters, prediction, file formats and pictures."""
