"""The kinds of file that are particular to CytoSense."""

from ..kind import Format

FORMATS: tuple[Format, ...] = ()
