"""What a user opens: samples and windows, with estimates, flags and the underway log."""
