"""Flow Cytometry Standard files: reading and writing."""
