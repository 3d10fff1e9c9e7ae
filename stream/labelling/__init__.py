"""Labelled input, for training and testing."""
