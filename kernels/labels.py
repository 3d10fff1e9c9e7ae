"""The labels that the classifier gives besides the numbers of the classes. Importing them loads no Numba."""

UNKNOWN = -1
INVALID = -2
FILTERED = -3  # never from the classifier: an instrument's filter kept the event from it
