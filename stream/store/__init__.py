"""A run's SQLite database: what goes into it, and what comes out."""
