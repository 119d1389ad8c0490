"""One translation from end to end: settings, tuning, passes, printing and the report."""
