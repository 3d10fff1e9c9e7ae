"""Reading labelled input: files named for their taxon, folders of them, manifests and tables."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.channels import is_feature
from ..formats.events import EventFile, Instrument
from ..formats.fcs.reader import FcsFile
from ..formats.registry import is_fcs, open_datasets, open_events
from ..ingest.finding import event_files
from ..model.labelled import Labelled
from ..names import find_channels, find_column, normalise_taxon, pick_channels, taxon_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Source:
    file: EventFile
    names: Sequence[str]  # the species in it
    labels: np.ndarray | int = 0  # index into `names`, for each event or for all; -1 where there is none


def read_labelled(
    inputs: Iterable[Path | str],
    label_column: str | None = None,
    channels: Sequence[str] | None = None,
    *,
    mixed: bool = False,
) -> Labelled:
    """Read files named for their species, folders of species folders, manifests, or labelled tables.

    Without `channels`, every channel that measures the particle is used. `mixed` admits files from
    different instruments or detector gains.
    """
    given = [Path(path) for path in inputs]
    if not label_column:
        _check_folders(given)
    found = (source for path in given for source in _sources(path, label_column))
    sources = [replace(source, names=[*map(taxon_name, source.names)]) for source in found]
    if not sources:
        raise InputError("no labelled events were given; name event files, a folder or a manifest")
    _check_repeats(sources)
    names = _features([source.file for source in sources], channels)
    instrument = _instrument([source.file for source in sources], names, mixed)
    classes = sorted({name for source in sources for name in source.names})
    _check_spelling(classes, sources)
    number = {name: index for index, name in enumerate(classes)}
    counts = [source.file.count for source in sources]
    values, labels = np.empty((sum(counts), len(names)), np.float32), np.empty(sum(counts), np.intp)
    at = 0
    for source, count in zip(sources, counts, strict=True):
        if not count:
            log.warning("%s: holds no events", source.file.path)
        labels[at : at + count] = np.array([*map(number.get, source.names), -1])[source.labels]
        columns = find_channels(names, source.file.channels, source.file.path)
        for chunk in source.file.chunks():
            values[at : at + len(chunk)] = chunk.values[:, columns]
            at += len(chunk)
    files = np.repeat(np.arange(len(sources)), counts)
    paths = tuple(str(source.file.path) for source in sources)
    labelled = Labelled(values, names, labels, tuple(classes), files, paths, instrument)
    if len(absent := np.flatnonzero(np.bincount(labels + 1, minlength=len(classes) + 1)[1:] == 0)):
        name = classes[absent[0]]
        path = next(source.file.path for source in sources if name in source.names)
        raise InputError(f"{path}: holds no events, and no other file has any of {name}; leave it out")
    labelled = labelled.take(labels >= 0) if (labels < 0).any() else labelled
    return labelled if channels else _without_giveaways(labelled)


def _without_giveaways(labelled: Labelled) -> Labelled:
    """A column with one value for each species, such as its size under the microscope, measures no event."""
    _, first, label = np.unique(labelled.labels, return_index=True, return_inverse=True)
    kept: list[str] = []
    left_out: list[str] = []
    for name, column in zip(labelled.channels, labelled.values.T, strict=True):
        usual = column[first]
        gives_away = len(np.unique(usual)) > 1 and np.array_equal(column, usual[label], equal_nan=True)
        (left_out if gives_away else kept).append(name)
    if not (left_out and kept) or len(labelled) < 5 * len(first):
        return labelled
    log.warning("Left out after all, as constant within each species: %s", ", ".join(left_out))
    return labelled.select(kept)


def _sources(path: Path, label_column: str | None) -> Iterator[_Source]:
    if path.is_dir():
        yield from _folder(path, label_column)
    elif is_fcs(path):
        if label_column:
            raise InputError(f"{path}: an FCS file has no column of species names; leave out --label-column")
        yield _Source(_only_dataset(path), [path.stem])
    else:
        yield from _table(path, label_column)


def _folder_files(folder: Path) -> tuple[list[tuple[str, Path]], list[Path]]:
    """The files in sub-folders, each with the name of its sub-folder, and the files that lie in none."""
    nested = []
    loose = []
    for path in event_files([folder]):
        first, *rest = path.relative_to(folder).parts
        if rest:
            nested.append((first, path))
        else:
            loose.append(path)
    return nested, loose


def _check_folders(given: Sequence[Path]) -> None:
    """`cultures/*` may be Syn/rep1.fcs and Ehux/rep1.fcs, or day1/Syn.fcs and day2/Syn.fcs."""
    flat = [path for path in given if path.is_dir() and not _folder_files(path)[0]]
    if len(flat) > 1:
        raise InputError(
            f"{flat[0]} and {flat[1]}: either the folders or their files could be named for the species; "
            f"give the folder that holds the species' folders, or else the files, as in {flat[0] / '*'}"
        )


def _folder(folder: Path, label_column: str | None) -> Iterator[_Source]:
    """A folder of species folders, or else of files that are inputs in their own right."""
    found, loose = _folder_files(folder)
    if found and not label_column:
        if loose:
            log.warning(
                "%s: left out, as in no species' folder: %s", folder, ", ".join(p.name for p in loose)
            )
        yield from (_Source(_only_dataset(path), [name]) for name, path in found)
        return
    if not label_column:
        if manifests := [path.name for path in loose if not is_fcs(path) and _is_manifest(path)]:
            raise InputError(
                f"{folder}: holds a manifest; give {' or '.join(manifests)} in place of the folder"
            )
        log.info("%s: has no folders of species, so each file's name is its species", folder)
    for path in loose + [path for _, path in found]:
        yield from _sources(path, label_column)


def _only_dataset(path: Path) -> EventFile:
    first, *others = open_datasets(path)
    if others:
        raise InputError(
            f"{path}: holds {len(others) + 1} samples; list them in a file,label,dataset manifest"
        )
    return first


def _is_manifest(path: Path) -> bool:
    from ..formats.tables.blocks import open_table
    from .manifest import is_manifest

    return is_manifest(open_table(path))


def _table(path: Path, label_column: str | None) -> Iterator[_Source]:
    from ..formats.tables.events import EventTable
    from .manifest import read_manifest

    if _is_manifest(path):
        for file, label, dataset in read_manifest(path, label_column):
            yield _Source(_only_dataset(file) if dataset is None else open_events(file, dataset), [label])
        return
    table = EventTable(path, label_column)
    if label_column:
        names, labels = table.labels()
        if not names:
            raise InputError(f"{path}: column {label_column} names no species; fill it in, or choose another")
        if unlabelled := int((labels < 0).sum()):
            log.warning(
                "%s: %d of %d events have no %s, and are left out",
                path,
                unlabelled,
                len(labels),
                label_column,
            )
        yield _Source(table, names, labels)
    elif column := find_column(table.columns, "species", "label", "taxon", "class"):
        raise InputError(f"{path}: seems to name species in its column {column}; add --label-column {column}")
    else:
        yield _Source(table, [table.sample])


def _features(files: Sequence[EventFile], wanted: Sequence[str] | None) -> tuple[str, ...]:
    """The channels to read, which are the wanted ones or else the features that every file has."""
    first = files[0]
    if wanted is not None:
        picked = pick_channels(wanted, first.channels, first.path)
        if barred := [name for name in wanted if "*" not in name and not is_feature(name)]:
            raise InputError(
                f"{first.path}: {barred[0]} is a time or a particle number; leave it out of --channels"
            )
        if len(set(wanted)) < len(wanted) or not wanted:
            raise InputError(f"{first.path}: --channels must name each channel to use once")
        return tuple(filter(is_feature, picked))
    names = tuple(filter(is_feature, first.channels))
    if not names:
        raise InputError(
            f"{first.path}: has no numeric column but times and numbers of particles; give events"
        )
    for file in files[1:]:
        # Whichever file lacks a channel, the order of the inputs must not decide what is used.
        find_channels(tuple(filter(is_feature, file.channels)), first.channels, first.path)
    log.info("Using %d channels: %s", len(names), ", ".join(names))
    if left_out := [name for name in getattr(first, "columns", first.channels) if name not in names]:
        log.info("Not features (time, numbering, text or empty): %s", ", ".join(left_out))
    return names


def _instrument(files: Sequence[EventFile], channels: Sequence[str], mixed: bool) -> Instrument:
    """What the files record of their one instrument. A model of two would learn which a species was on."""
    known, witness = Instrument(), files[0].path
    for file in files:
        other = file.acquisition.instrument
        if difference := known.difference(other, channels):
            if mixed:
                return Instrument()
            raise InputError(
                f"{file.path}: has {difference} as in {witness}; "
                "use files of one instrument and setting, or add --allow-mixed"
            )
        if known == Instrument():
            witness = file.path
        known = Instrument(
            known.name or other.name, known.serial or other.serial, {**other.gains, **known.gains}
        )
    return known


def _check_repeats(sources: Sequence[_Source]) -> None:
    """A file given twice would be on both sides of every held-out split."""
    seen = set()
    for file in (source.file for source in sources):
        sample = (file.path.resolve(), file.text.base if isinstance(file, FcsFile) else 0)
        if sample in seen:
            raise InputError(f"{file.path}: is given twice; give each file once")
        seen.add(sample)


def _check_spelling(classes: Sequence[str], sources: Sequence[_Source]) -> None:
    """One species under two spellings would be trained as two that cannot be told apart."""
    seen: dict[str, str] = {}
    for name in classes:
        other = seen.setdefault(normalise_taxon(name), name)
        if other != name:
            path = next(source.file.path for source in sources if name in source.names)
            raise InputError(f"{path}: the species {name!r} is also spelt {other!r}; use one spelling")
