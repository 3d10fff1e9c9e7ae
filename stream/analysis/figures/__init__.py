"""The report of each analysis, drawn from its result alone."""
