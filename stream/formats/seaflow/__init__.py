"""What SeaFlow instruments and their popcycle software write."""
