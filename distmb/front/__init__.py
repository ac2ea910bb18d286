"""What users call: functions, estimators and the command line."""
