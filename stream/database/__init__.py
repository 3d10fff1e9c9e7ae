"""A store's SQLite database: its records and migrations."""
