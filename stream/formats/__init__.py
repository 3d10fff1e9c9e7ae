"""FCS files and tables, read into one `Events` type."""

from .events import Events
from .registry import is_event_file, open_datasets, open_events, read_events

__all__ = ["Events", "is_event_file", "open_datasets", "open_events", "read_events"]
