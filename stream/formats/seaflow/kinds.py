"""The kinds of file that are particular to SeaFlow."""

from ..kind import Format

FORMATS: tuple[Format, ...] = ()
