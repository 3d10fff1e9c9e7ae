"""A manifest: a table that gives the species of each event file."""

from pathlib import Path

from ..errors import InputError
from ..formats.registry import is_event_file
from ..formats.tables.blocks import Table
from ..formats.tables.reading import read_table
from ..names import find_column, normalise_name

_FILE = ("file", "file name", "path", "files")
_LABEL = ("label", "species", "taxon", "class")


def is_manifest(table: Table) -> bool:
    """A table of events may also have columns `file` and `label`, but it repeats each file on many rows."""
    column = find_column(table.columns, *_FILE)
    if column is None or column in table.numeric:
        return False
    if not any(normalise_name(name) not in (*_LABEL, "dataset") for name in table.numeric):
        return True
    files = next((frame[column].drop_nulls() for frame in table.frames(others=[column])), None)
    return (
        files is None
        or not len(files)
        or (2 * files.n_unique() > len(files) and is_event_file(Path(files[0]).name))
    )


def read_manifest(path: Path, label_column: str | None = None) -> list[tuple[Path, str, int | None]]:
    """Each row's file, relative to the manifest; its species; and its data set, where one is given."""
    frame = read_table(path, text=True)
    files, datasets = find_column(frame.columns, *_FILE), find_column(frame.columns, "dataset")
    labels = find_column(frame.columns, *([label_column] if label_column else _LABEL))
    if labels is None:
        raise InputError(f"{path}: has no column {label_column or 'label'}; found {', '.join(frame.columns)}")
    rows = []
    for number, row in enumerate(frame.iter_rows(named=True), 1):
        name, label, dataset = row[files or ""], row[labels], row.get(datasets or "")
        if not name or not label:
            lacking = f"gives no {labels} for {name}" if name else "names no file"
            raise InputError(f"{path}: row {number} {lacking}; fill it in or remove the row")
        file = path.parent / name.replace("\\", "/")
        if not file.is_file():
            raise InputError(f"{path}: row {number} lists {name}, which is not at {file}; correct the name")
        if dataset and not dataset.isdecimal():
            raise InputError(f"{path}: row {number} has the dataset {dataset!r}; give a number from 0")
        rows.append((file, label, int(dataset) if dataset else None))
    if not rows:
        raise InputError(f"{path}: lists no files; add a row of file and label for each")
    return rows
