"""The model file: a zip of `model.json` and the `.npy` arrays that it names. Nothing in it is executed."""

import json
import zlib
from contextlib import suppress
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec
import numpy as np

from ..errors import InputError
from ..formats.atomic import check_folder

if TYPE_CHECKING:
    from .model import Model

FORMAT = 2
# A model that has none of these is written in format 1, so that an old model keeps its fingerprint.
FIELDS_OF_FORMAT_2 = ("given_roles", "variation")

MAX_BYTES = 4 * 2**30
MAX_JSON_BYTES = 2**20  # the JSON holds only names and options
MAX_INFLATION = 100  # models are written without compression, and zipping one again gains far less than this

_DAMAGE = (BadZipFile, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError, zlib.error)


def encode(model: "Model") -> bytes:
    """The same model always gives the same bytes."""
    blob = BytesIO()
    with ZipFile(blob, "w") as archive:

        def put(array: np.ndarray | np.generic) -> Any:
            if isinstance(array, np.generic):
                return array.item()
            with archive.open(
                ZipInfo(name := f"{len(archive.filelist)}.npy"), "w", force_zip64=True
            ) as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)
            return name

        content = msgspec.to_builtins(model, enc_hook=put, order="deterministic")
        for unused in [name for name in FIELDS_OF_FORMAT_2 if not content[name]]:
            del content[unused]
        version = FORMAT if content.keys() & FIELDS_OF_FORMAT_2 else 1
        archive.writestr(ZipInfo("model.json"), json.dumps({"format": version, "model": content}, indent=1))
    return blob.getvalue()


def decode(kind: type["Model"], file: BinaryIO, name: object) -> "Model":
    size = file.seek(0, SEEK_END)
    try:
        with ZipFile(file) as archive:
            _check_archive(archive, size)
            content = json.loads(_read(archive, "model.json"))
            if content["format"] > FORMAT:
                raise InputError(
                    f"{name}: is in model format {content['format']}, and this version reads up to {FORMAT}; "
                    "upgrade phytostream"
                )

            def get(_: Any, member: str) -> np.ndarray:
                return np.load(BytesIO(_read(archive, member)), allow_pickle=False)

            model = msgspec.convert(content["model"], kind, dec_hook=get)
        _check(model)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{name}: is no model, or is damaged; give a file from `phytostream train`"
        ) from None
    return model


def _check_archive(archive: ZipFile, size: int) -> None:
    """Refuse a zip of `size` bytes that would unpack to more than any model does, before unpacking it."""
    unpacked = sum(member.file_size for member in archive.filelist)
    if unpacked > min(MAX_BYTES, MAX_INFLATION * size):
        raise ValueError
    if archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
        raise ValueError
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.filelist):
        raise ValueError


def _read(archive: ZipFile, name: str) -> bytes:
    """A member's bytes. No more is unpacked than the size that it declares."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _check(model: "Model") -> None:
    """The kernel trusts these shapes and types."""
    network, held, sample = model.network, model.held_out, model.sample
    classes, channels, nodes = len(model.classes), len(model.channels), len(network.centres)
    numbers = [
        *((values, (channels,)) for values in vars(model.transform).values()),
        (network.centres, (nodes, channels)),
        (network.covariances, (nodes, channels, channels)),
        (network.weights, (classes, nodes)),
        (network.bias, (classes,)),
        (model.thresholds, (classes,)),
        (held.activation, held.truth.shape),
        (held.best, held.truth.shape),
        (sample.values, (len(sample.labels), channels)),
    ]
    indices = network.node_class, held.truth, held.best, sample.labels
    if not (
        classes * channels * nodes
        and all(0 <= variation <= 1 for variation in model.variation.values())
        and model.thresholds.dtype == np.float32
        and all(values.shape == shape and np.isfinite(values).all() for values, shape in numbers)
        and all(values.dtype.kind == "i" and ((values >= 0) & (values < classes)).all() for values in indices)
    ):
        raise ValueError
    np.linalg.cholesky(network.covariances)


def check_replaceable(path: Path) -> None:
    """A slip such as `-o cultures.csv` must not cost anyone their data."""
    check_folder(path.parent)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    with suppress(*_DAMAGE, IsADirectoryError), ZipFile(path) as archive:
        if "model.json" in archive.namelist():
            return
    raise InputError(f"{path}: exists and is no model, so it is not replaced; choose another name")
