"""Labels and window results, on a PUB socket."""

import threading
from pathlib import Path

import numpy as np
import zmq

from ..database.ledger import Position
from ..ingest.batch import Batch
from ..model.model import Model
from ..store.windows import Windows
from ..transport.sockets import bind
from ..transport.wire import MAX_HEADER_BYTES, encode


class Publisher:
    """Any thread may publish. A subscriber that falls behind misses messages, and delays nobody."""

    def __init__(self, context: zmq.Context, endpoint: str, keys: Path | None) -> None:
        self._lock = threading.Lock()
        self._socket = context.socket(zmq.PUB)
        self._socket.maxmsgsize, self._socket.linger = MAX_HEADER_BYTES, 1000
        try:
            self.endpoint = bind(self._socket, endpoint, keys)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._socket.close()

    def labels(
        self, batch: Batch, stream: str | None, position: Position | None, model: Model, labels: np.ndarray
    ) -> None:
        header = {
            "source": batch.source,
            "stream": stream or (batch.place and batch.place.origin.path),
            "first": position.events - len(batch) if position else batch.first,
            "next": position.next if position else 0,
            "model": model.fingerprint,
        }
        self._send(b"labels", encode(header), labels.astype("<i2", copy=False).tobytes())

    def model(self, model: Model) -> None:
        self._send(b"model", encode({"model": model.fingerprint, "classes": model.classes}))

    def window(self, windows: Windows, row: int) -> None:
        def by_taxon(values: np.ndarray) -> dict[str, float]:
            return dict(zip(windows.taxa, values[row].tolist(), strict=True))

        result = {
            "source": windows.source[row],
            "start": int(windows.start[row]),
            "seconds": windows.length,
            "model": windows.model[row],
            "counts": by_taxon(windows.counts),
            "unknown": int(windows.unknown[row]),
            "invalid": int(windows.invalid[row]),
            "volume_ml": float(windows.volume_ml[row]),
            "cells_per_ml": {name: by_taxon(values) for name, values in windows.per_ml._asdict().items()},
            "flags": windows.raised(row),
        }
        self._send(b"window", encode(result))

    def _send(self, *frames: bytes) -> None:
        with self._lock:
            if not self._socket.closed:
                self._socket.send_multipart(frames)
