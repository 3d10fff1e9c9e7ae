"""The one exception that a user's mistake or a bad file raises."""


class InputError(ValueError):
    """Its message is one line that names the file, the cause and the remedy."""
