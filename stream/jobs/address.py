"""Where a queue is: in a folder, as SQLite, or on a PostgreSQL server."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import msgspec

from ..errors import InputError

VARIABLE = "PHYTOSTREAM_QUEUE"
_FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class Address(msgspec.Struct, frozen=True):
    location: str  # an absolute folder, or a URL that has no password in it and so can be shown
    password: str | None = None

    def __repr__(self) -> str:
        return self.location

    @property
    def folder(self) -> Path | None:
        return None if self.location.startswith("postgresql://") else Path(self.location)

    def portable(self, path: Path) -> str:
        """A path as a job stores it. Those inside the queue's folder stay right when a store is moved."""
        text = shorten(path.resolve(), self.folder)
        if re.search("[\ud800-\udfff]", text):
            raise InputError(f"{text!a}: a job cannot hold a name that is not UTF-8; rename it")
        return text

    def resolve(self, path: str) -> Path:
        return (self.folder or Path()) / path


def shorten(path: Path, folder: Path | None) -> str:
    return str(path.relative_to(folder) if folder and path.is_relative_to(folder) else path)


def locate(text: str | Path) -> Address:
    """Read a folder's name or a URL. No error repeats the text, which may hold a password."""
    if isinstance(text, Path) or not re.search(r"://|^postgres(ql)?:|password=", text):
        return Address(str(Path(text).resolve()))
    try:
        url = urlsplit(text.strip())
        url.port  # noqa: B018 (raises unless it is a number)
    except ValueError:
        url = urlsplit("")
    if url.scheme.partition("+")[0] not in ("postgres", "postgresql") or not url.path.strip("/"):
        raise InputError(f"the queue is neither a folder nor {_FORM}; percent-encode / ? # [ ] in a password")
    if "@" in url.path + url.fragment + url.query:
        raise InputError("the queue's URL has an @ after its host; percent-encode / ? # @ in a password")
    options = dict(parse_qsl(url.query))
    password = options.pop("password", unquote(url.password or ""))
    user = f"{url.username}@" if url.username else ""
    query = f"?{urlencode(options)}" if options else ""
    return Address(f"postgresql://{user}{url.netloc.rpartition('@')[2]}{url.path}{query}", password or None)
