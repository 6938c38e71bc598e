"""Recurrences that users state in Python. The public names are in `seqodds.recurrence`."""
