"""The model file: a zip of `model.json` and the `.npy` arrays that it names. Nothing in it is executed."""

import json
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from zipfile import BadZipFile, ZipFile, ZipInfo, is_zipfile

import msgspec
import numpy as np

from ..errors import InputError
from ..formats.atomic import check_folder

if TYPE_CHECKING:
    from .model import Model

FORMAT = 1
MAX_BYTES = 4 * 2**30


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
        archive.writestr(ZipInfo("model.json"), json.dumps({"format": FORMAT, "model": content}, indent=1))
    return blob.getvalue()


def decode(kind: type["Model"], file: BinaryIO, name: object) -> "Model":
    try:
        with ZipFile(file) as archive:
            if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
                raise InputError(f"{name}: holds over {MAX_BYTES >> 30} GB, which no model does")
            content = json.loads(archive.read("model.json"))
            if content["format"] > FORMAT:
                raise InputError(
                    f"{name}: is in model format {content['format']}, and this version reads up to {FORMAT}; "
                    "upgrade phytostream"
                )

            def get(_: Any, member: str) -> np.ndarray:
                return np.load(BytesIO(archive.read(member)), allow_pickle=False)

            model = msgspec.convert(content["model"], kind, dec_hook=get)
        _check(model)
    except InputError:
        raise
    except (BadZipFile, EOFError, LookupError, MemoryError, RuntimeError, TypeError, ValueError):
        raise InputError(
            f"{name}: is no model, or is damaged; give a file from `phytostream train`"
        ) from None
    return model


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
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if "model.json" in archive.namelist():
                return
    raise InputError(f"{path}: exists and is no model, so it is not replaced; choose another name")
