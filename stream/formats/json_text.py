"""Results as JSON, for the command line, the reports and the dashboard alike."""

from typing import Any

import msgspec


def to_json(value: Any) -> bytes:
    """Dataclasses, containers, paths and NumPy values as JSON; NaN becomes null."""
    return msgspec.json.encode(value, enc_hook=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))
