"""Reading a file once for as long as it stays the same."""

from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

from ...errors import InputError

Content = TypeVar("Content")
Reader = Callable[[Path], Content]


def cached_until_changed(files: int) -> Callable[[Reader[Content]], Reader[Content]]:
    """Make a reader remember what it gave for the last few `files`."""

    def decorate(read: Reader[Content]) -> Reader[Content]:
        @lru_cache(maxsize=files)
        def read_version(path: Path, version: tuple[int, ...]) -> Content:
            return read(path)

        @wraps(read)
        def read_current(path: Path) -> Content:
            try:
                status = path.stat()
                version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                return read_version(path, version)
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}; check the path") from error

        return read_current

    return decorate
