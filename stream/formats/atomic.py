"""Writing a file so that it is either whole or absent, whenever the power fails."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from ..errors import InputError


@contextmanager
def atomic(path: Path | str, inputs: Iterable[Path | str] = ()) -> Iterator[Path]:
    """Yield a hidden sibling to write to, which replaces `path` on success. `inputs` are never replaced."""
    path = Path(path).resolve()
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path}: is a folder or a device; name a file to write")
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path}: is also an input, and would be overwritten; choose another name")
    check_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def check_folder(folder: Path) -> None:
    """Refuse a folder for results that cannot be made or written to, before the work and not after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, not a folder; choose another name for the output")
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"{nearest}: cannot be written to ({error.strerror}); choose another folder"
        ) from error


def sync_folder(folder: Path) -> None:
    """Make a folder's new names survive a power cut. Windows cannot open a folder, and has no need to."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
