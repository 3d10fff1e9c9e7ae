"""The dashboard, its JSON API and /metrics."""
