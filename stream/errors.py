"""The exceptions that a user's mistake or a bad file raises."""


class InputError(ValueError):
    """Its message is one line that names the file, the cause and the remedy."""


class Unfinished(InputError):
    """A file, or one that goes with it, is still being written. A watched folder tries it again."""
