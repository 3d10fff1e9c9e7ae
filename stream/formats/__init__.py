"""FCS files and tables, read into one `Events` type."""

from .events import Events
from .registry import SUFFIXES, is_event_file, open_datasets, open_events, read_events

__all__ = ["SUFFIXES", "Events", "is_event_file", "open_datasets", "open_events", "read_events"]
