"""The failures that a user can mend. Each message is one line that names the cause."""


class SeqOddsError(Exception):
    exit_status = 1


class InputError(SeqOddsError, ValueError):
    """The data is broken, of the wrong kind, ambiguous, or past a stated limit."""


class UsageError(SeqOddsError, ValueError):
    """The options make no sense, whatever the data."""

    exit_status = 2
