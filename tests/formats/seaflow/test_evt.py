import gzip
import json
import struct
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.errors import InputError, Unfinished
from phytostream.formats import is_event_file, open_datasets, read_events
from phytostream.formats.seaflow import evt as evt_module
from phytostream.formats.summary import summarise
from tests.formats.seaflow.cruise import EVENTS, FIRST, IN_FOCUS, NOISE, compressed, evt_bytes

CHANNELS = ("D1", "D2", "fsc_small", "pe", "chl_small")
LONG = EVENTS * 6000  # more than one block


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("suffix", ["", ".gz", ".zst"])
def test_every_form_gives_linear_values_and_marks_those_in_focus(save, toml, version, suffix):
    path = save(compressed(evt_bytes(LONG, version), suffix), FIRST + suffix)
    (file,) = open_datasets(path, toml)
    chunks = list(file.chunks(10_000))
    assert file.channels == CHANNELS
    assert file.acquisition.start == datetime(2020, 3, 1, 10, tzinfo=UTC)
    assert [len(chunk) for chunk in chunks] == [10_000, 10_000, 10_000, 6000]
    values = np.concatenate([chunk.values for chunk in chunks])
    np.testing.assert_allclose(values, 10 ** (3.5 * np.array(LONG) / 65536), rtol=1e-7)
    assert np.concatenate([chunk.kept for chunk in chunks]).tolist() == [row == IN_FOCUS for row in LONG]


@pytest.mark.parametrize(("count", "version"), [(14, 1), (10, 2)])
def test_the_two_files_that_open_alike_are_told_apart(save, count, version):
    assert len(read_events(save(evt_bytes(LONG[:count], version), FIRST))) == count


def test_a_folder_takes_raw_files_by_their_names_and_leaves_the_logs():
    taken = [FIRST, f"{FIRST}.gz", f"{FIRST}.zst", "2016-08-08T19-33-41-00-00", "12.evt", "12.evt.gz"]
    assert all(map(is_event_file, taken))
    assert not any(map(is_event_file, [f"{FIRST}.sfl", f"{FIRST}.gz.part", "cruise.db", "notes.gz"]))


def test_the_time_zone_in_a_name_is_applied(save):
    events = read_events(save(evt_bytes(), "2020-03-01T03-00-00-07-00"))
    assert events.acquisition.start == datetime(2020, 3, 1, 10, tzinfo=UTC)


def test_with_no_parameters_a_file_is_described_but_not_counted(evt, cli):
    (file,) = open_datasets(evt)
    for count in (file.parts, file.chunks):
        with pytest.raises(InputError, match="add --instrument with the cruise's popcycle database"):
            count()
    summary = json.loads(cli("inspect", evt, "--json").stdout)
    assert (summary["format"], summary["events"], summary["volume_ml"]) == ("SeaFlow EVT 2", 6, None)


def test_with_parameters_a_summary_counts_the_filtered_events(evt, toml):
    assert summarise(evt, instrument_file=toml).filtered == 4


def test_a_file_is_inflated_once_for_all_passes(save, toml, monkeypatch):
    copied = []
    copy_channels = evt_module.copy_channels

    def copy_and_note(records, *arguments):
        copied.append(len(records))
        copy_channels(records, *arguments)

    monkeypatch.setattr(evt_module, "copy_channels", copy_and_note)
    (file,) = open_datasets(save(gzip.compress(evt_bytes(LONG)), f"{FIRST}.gz"), toml)
    file.parts()
    list(file.chunks())
    file.read()
    assert sum(copied) == len(LONG)


def flipped(content, at):
    changed = bytearray(content)
    changed[at] ^= 0xFF
    return bytes(changed)


V1 = evt_bytes(LONG, 1)
V2 = evt_bytes(LONG, 2)
BROKEN = {
    "is empty": (Unfinished, "", b""),
    "holds no events": (Unfinished, "", struct.pack("<II", 14, 0)),
    "cut short within its header": (Unfinished, "", V2[:6]),
    "cut short after 35,999 of 36,000 events": (Unfinished, "", V2[:-1]),
    "cut short within its compressed data": (Unfinished, ".gz", gzip.compress(V2)[:-3]),
    "cut short after": (Unfinished, ".zst", zstandard.compress(V1)[:-3]),
    "begins with nothing but zeros": (Unfinished, "", bytes(len(V2))),
    "nothing but zeros at event 101": (Unfinished, "", V1[:2404].ljust(len(V1), b"\0")),
    "ends in nothing but zeros": (Unfinished, "", V2[:1000].ljust(len(V2), b"\0")),
    "too long for the 36,000 events": (InputError, "", V2 + b"\0"),
    "damaged at event 3": (InputError, "", flipped(V1, 4 + 2 * 24)),
    "not a SeaFlow EVT file": (InputError, "", b"<html>Not found</html>"),
    r"cannot be decompressed \(Not a gzip": (InputError, ".gz", V2),
    r"cannot be decompressed \(CRC": (InputError, ".gz", flipped(gzip.compress(V2), -6)),
    r"cannot be decompressed \(zstd": (InputError, ".zst", V2),
    "the limit is 20,000,000": (InputError, "", struct.pack("<II", 14, 2**32 - 1)),
    "all of its 3 events are noise": (InputError, "", evt_bytes([NOISE] * 3)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(save, acquisition_of, cause):
    kind, suffix, content = BROKEN[cause]
    path = save(content, FIRST + suffix)
    with pytest.raises(InputError, match=cause) as raised:
        acquisition_of(path)
    assert raised.type is kind
    assert str(raised.value).startswith(f"{path}: ")


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_a_bomb_is_refused_without_being_inflated(save, acquisition_of, evt, suffix):
    acquisition_of(evt)  # loads the kernels
    megabyte = compressed(bytes(1 << 20), suffix)
    bomb = save(compressed(evt_bytes(), suffix) + megabyte * 10_000, FIRST + suffix)
    tracemalloc.start()
    with pytest.raises(InputError, match="too long for the 6 events"):
        acquisition_of(bomb)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000


def test_a_file_that_is_rewritten_while_open_is_tried_again(save, evt, toml):
    (file,) = open_datasets(evt, toml)
    save(evt_bytes(EVENTS * 2), evt.name)
    with pytest.raises(Unfinished, match="changed while it was being read"):
        file.parts()


@settings(max_examples=150)
@given(st.sampled_from([1, 2]), st.sampled_from(["", ".gz", ".zst"]), st.data())
def test_any_damage_gives_events_or_one_line(save, toml, version, suffix, draws):
    content = bytearray(compressed(evt_bytes(EVENTS * 3, version), suffix))
    for at, byte in draws.draw(st.lists(st.tuples(st.integers(0, len(content) - 1), st.integers(0, 255)))):
        content[at] = byte
    path = save(bytes(content[: draws.draw(st.none() | st.integers(0, len(content)))]), FIRST + suffix)
    try:
        outcome = open_datasets(path, toml)[0].read()
    except InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith(f"{path}: ")
        assert "\n" not in outcome
    else:
        assert len(outcome) == len(outcome.kept) > 0


@pytest.mark.parametrize("folder", ["evt", "evt_v2"])
def test_real_files_give_the_authors_events_in_focus_and_their_volumes(data, folder):
    cruise = data / "seaflow-raw" / "2014"
    authors = pl.read_parquet(cruise / "vct" / "*.parquet").filter("q50")
    volumes = dict(pl.read_csv(cruise / "reference.csv").select("file", "volume_ml").iter_rows())
    assert len(volumes) == 3
    for file_id, volume_ml in volumes.items():
        (path,) = (cruise / folder).glob(f"{file_id}*")
        events = open_datasets(path, cruise / "testcruise.db")[0].read()
        expected = authors.filter(file_id=file_id).select(CHANNELS).to_numpy()
        np.testing.assert_allclose(events.values[events.kept], expected, rtol=1e-6)
        # For the last file the log has a pressure of 12.25, and the authors' database one of 12.
        assert events.acquisition.volume_ml == pytest.approx(volume_ml, rel=0.011)
        assert events.acquisition.name == file_id


@pytest.mark.parametrize("folder", ["evt", "evt_v2"])
@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("00-06-02", "is empty"),
        ("00-09-02", "holds no events"),
        ("00-12-02", "cut short within its header"),
        ("01-15-02", "all of its 40,000 events are noise"),
        ("01-21-02", "too long"),
        ("01-27-02", "cut short after"),
    ],
)
def test_each_real_broken_file_is_named(data, acquisition_of, folder, time, cause):
    cruise = data / "seaflow-raw" / "2014"
    (path,) = (cruise / folder).glob(f"*/*T{time}+*")
    with pytest.raises(InputError, match=f"{time}.*{cause}"):
        acquisition_of(path, cruise / "testcruise.db")


def test_the_real_gzip_and_zstandard_files_hold_the_same_events(data):
    gz, zst = (read_events(path) for path in sorted((data / "seaflow-raw" / "2021").glob("*/2021-*")))
    assert len(gz) == 500_000
    assert np.array_equal(gz.values, zst.values)
