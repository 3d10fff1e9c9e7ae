"""A store's windows as the samples of an analysis."""

from pathlib import Path

from ..analysis.observations import ObservationTable


def analysis_input(path: Path | None, until: float | None = None) -> Path | ObservationTable | None:
    """The windows of a store that end by `until` (Unix seconds). Anything but a folder is passed on."""
    if path is None or not path.is_dir():
        return path
    from .export import wide_table
    from .reader import Store

    with Store(path) as store:
        windows = store.windows(end=None if until is None else until - store.window + 1)
        frame = wide_table(windows, "estimate")
    # By place, as the table renames a taxon or a reading that shares a name with one of its own columns.
    taxa = frame.columns[frame.columns.index("source") + 1 :][: len(windows.taxa)]
    underway = frame.columns[frame.width - len(windows.underway) :]
    frame = frame.select("window_start", "source").hstack(frame[taxa + underway])
    return ObservationTable(frame, str(path.resolve()), tuple(taxa), tuple(underway))
