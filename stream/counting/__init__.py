"""The counting loop: classify events, and tally them."""
