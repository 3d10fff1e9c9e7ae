"""FCS files and tables, read into one `Events` type."""

from .events import Events
from .opening import SUFFIXES, is_event_file, open_events, open_samples, read_events

__all__ = ["SUFFIXES", "Events", "is_event_file", "open_events", "open_samples", "read_events"]
