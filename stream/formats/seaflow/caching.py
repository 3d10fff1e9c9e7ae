"""Reading a file once for as long as it stays the same."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar

from ...errors import InputError

Content = TypeVar("Content")


class FileCache(Generic[Content]):
    """What `read` gave for the latest state of each of the last few `files`."""

    def __init__(self, read: Callable[[Path], Content], files: int) -> None:
        self._read = read
        self._files = files
        self._lock = Lock()
        self._states: dict[Path, tuple[int, ...]] = {}  # oldest first
        self._contents: dict[Path, Content] = {}

    def get(self, path: Path) -> Content:
        try:
            status = path.stat()
            state = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            with self._lock:
                if self._states.get(path) != state:
                    self._make_room(path)
                    self._contents[path] = self._read(path)
                    self._states[path] = state
                return self._contents[path]
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; check the path") from error

    def _make_room(self, path: Path) -> None:
        """Done before reading, so that old and new content are never in memory together."""
        self._forget(path)
        if len(self._states) == self._files:
            self._forget(next(iter(self._states)))

    def _forget(self, path: Path) -> None:
        self._states.pop(path, None)
        self._contents.pop(path, None)
