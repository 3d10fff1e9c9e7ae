"""The RBF network: its training, rejection, abundance estimates, evaluation and file."""
