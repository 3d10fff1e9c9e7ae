import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.errors import InputError, Unfinished
from phytostream.formats import Events, open_datasets, open_events, read_events
from phytostream.formats.fcs.keywords import keyword_pairs
from phytostream.formats.fcs.writer import write_fcs
from phytostream.formats.summary import summarise


def test_public_files_are_read_or_refused_as_expected(data):
    expected = json.loads((data / "fcs" / "expected.json").read_text())["files"]
    assert len(expected) >= 29
    for name, verdict in expected.items():
        path = data / "fcs" / name
        if verdict["verdict"] == "refuse":
            with pytest.raises(InputError, match=name):
                open_events(path)
        for truth in verdict.get("datasets", []):
            raw = read_events(path, truth["index"], scale=False)
            assert (list(raw.channels), len(raw)) == (truth["channels"], truth["events"]), name
            assert raw.values[[0, -1]].tolist() == [truth["first_event_raw"], truth["last_event_raw"]], name
            assert raw.values.mean(axis=0, dtype=float) == pytest.approx(truth["raw_mean"], rel=1e-9), name
            scaled = read_events(path, truth["index"])
            for mean, right in zip(scaled.values.mean(axis=0, dtype=float), truth["scale_mean"], strict=True):
                assert right is None or mean == pytest.approx(right, rel=1e-6), name
            chunks = list(open_events(path, truth["index"]).chunks(997, timed=True))
            assert np.array_equal(np.vstack([c.values for c in chunks]), scaled.values.astype("f4")), name
            if scaled.elapsed is not None:
                assert np.array_equal(np.concatenate([c.elapsed for c in chunks]), scaled.elapsed), name


@given(
    widths=st.lists(st.sampled_from([1, 2, 3, 4, 8]), min_size=1, max_size=6),
    order=st.sampled_from(["little", "big"]),
    bits=st.integers(3, 40),
    count=st.integers(1, 300),
)
def test_integers_of_any_width_are_masked_to_their_range(
    tmp_path_factory, fcs_bytes, widths, order, bits, count
):
    rng = np.random.default_rng(count)
    words = [[rng.bytes(width) for width in widths] for _ in range(count)]
    parameters = [(f"C{n}", 8 * width, 2**bits - 3) for n, width in enumerate(widths)]
    keywords = {"$BYTEORD": "1,2,3,4" if order == "little" else "4,3,2,1"}
    path = tmp_path_factory.getbasetemp() / "widths.fcs"
    path.write_bytes(fcs_bytes(b"".join(map(b"".join, words)), parameters, keywords))
    expected = [[int.from_bytes(word, order) % 2**bits for word in event] for event in words]
    assert read_events(path).values.tolist() == expected


def test_fcs_32_gives_each_channel_its_own_type(save, fcs_bytes):
    records = np.array([(-1.5, 7, 1e-300), (2.5, 2**31 + 1, 0.1)], "<f4,<u4,<f8")
    parameters = [("A", 32, 1), ("B", 32, 2**32), ("C", 64, 1)]
    keywords = {"$DATATYPE": "F", "$P2DATATYPE": "I", "$P3DATATYPE": "D"}
    path = save(fcs_bytes(records.tobytes(), parameters, keywords, "3.2"), "a.fcs")
    assert read_events(path).values.tolist() == [[-1.5, 7, 1e-300], [2.5, 2**31 + 1, 0.1]]


def test_fixed_width_digits_are_read(save, fcs_bytes):
    keywords = {"$DATATYPE": "A", "$TOT": 2}
    path = save(fcs_bytes(b"0012 345  67   8", [("A", 4, 1024), ("B", 4, 1024)], keywords, "2.0"), "a.fcs")
    assert read_events(path).values.tolist() == [[12, 345], [67, 8]]


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"$P1E": "4,0"}, 100),
        ({"$P1E": "4.0,0.1", "$P1G": "8"}, 10),
        ({"$P1E": "4,0,0,1"}, 10),
        ({"$P1G": "8"}, 64),
        ({"$P1G": "0"}, 512),
        ({"$TOT": None}, 512),
    ],
)
def test_amplifiers_and_gains_are_undone(save, fcs_bytes, keywords, expected):
    path = save(fcs_bytes((512).to_bytes(2, "little"), [("A", 16, 1024)], keywords), "a.fcs")
    assert read_events(path).values.item() == pytest.approx(expected, rel=1e-6)
    assert read_events(path, scale=False).values.item() == 512


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"/A/x//y/B/2/", {"A": "x/y", "B": "2"}),
        (b"/A//B/2/", {"A": "", "B": "2"}),
        (b"/A/x///b/ 2 ", {"A": "x/", "B": "2"}),
        (b"/A/1//$B/2//  \0", {"A": "1", "$B": "2"}),
        (b"\\A\\\xaa\\B\\2\\", {"A": "\ufffd", "B": "2"}),
        (b"/$COM/run 4/5/$VOL/7/", {"$COM": "run 4/5", "$VOL": "7"}),
        (b"/A/x//y/$COM/a/b/$VOL/7/", {"A": "x/y", "$COM": "a/b", "$VOL": "7"}),
        (
            b"/$P1S/PE/Cy5/$P1N/FL2/$P2S/a/b/$TOT/7/",
            {"$P1S": "PE/Cy5", "$P1N": "FL2", "$P2S": "a/b", "$TOT": "7"},
        ),
        (b"/$DATE/13/06/2024/A/1/", {"$DATE": "13/06/2024", "A": "1"}),
        (b"/$R1I/$P1N/$TOT/7/", {"$R1I": "$P1N", "$TOT": "7"}),
    ],
)
def test_keywords_survive_escapes_empty_values_and_padding(text, expected):
    assert dict(keyword_pairs(text)) == expected


def test_channels_with_no_name_or_the_same_name_get_their_own(save, fcs_bytes):
    path = save(fcs_bytes(b"abc", [("A", 8, 256), ("A", 8, 256), (None, 8, 256)]), "a.fcs")
    assert open_events(path).channels == ("A", "A (2)", "P3")


def test_wells_of_a_plate_are_separate_samples_but_an_lmd_repeats_one(save, fcs_bytes):
    def two_sets(version):
        first = fcs_bytes(b"\1\2", [("A", 8, 256)], {"$NEXTDATA": 1003}, version)
        return save(first + fcs_bytes(b"\3", [("A", 8, 256)]), "a.fcs")

    assert [sample.read().values.tolist() for sample in open_datasets(two_sets("3.0"))] == [[[1], [2]], [[3]]]
    path = two_sets("2.0")
    assert len(open_datasets(path)) == 1
    with pytest.raises(InputError, match="no data set 2; choose from 0 to 1"):
        read_events(path, dataset=2)


@pytest.mark.parametrize(
    ("keywords", "cut", "cause"),
    [
        ({}, 1005, "truncated, with 2 of its 4 events"),
        ({}, 100, "truncated before its keywords end"),
        ({"$TOT": 3}, None, "no DATA offsets fit"),
        ({"$TOT": 0}, None, "no DATA offsets fit"),
        ({"$MODE": "U"}, None, "histograms"),
        ({"$BYTEORD": "3,4,1,2"}, None, "byte order"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(save, fcs_bytes, keywords, cut, cause):
    path = save(fcs_bytes(bytes(8), [("A", 16, 1024)], keywords)[:cut], "bad.fcs")
    with pytest.raises(InputError, match=f"bad.fcs: .*{cause}"):
        open_events(path)


def test_a_file_that_shrinks_while_it_is_read_is_refused(save, fcs_bytes):
    content = fcs_bytes(bytes(8), [("A", 16, 1024)])
    file = open_events(save(content, "a.fcs"))
    save(content[:-2], "a.fcs")
    with pytest.raises(InputError, match="truncated while"):
        file.read()


KEYWORDS = {
    "$P1E": "4,1", "$P2G": "2", "$P2V": "400", "$TIMESTEP": "0.01", "$DATE": "01-JAN-2024",
    "$BTIM": "10:00:00", "$ETIM": "10:00:09", "$VOL": "1000", "$LOST": "1",
    "$NEXTDATA": "0", "$BEGINSTEXT": "0", "$ENDSTEXT": "0",
}  # fmt: skip
KEYS = [
    *KEYWORDS,
    "$PAR",
    "$TOT",
    "$DATATYPE",
    "$BEGINDATA",
    "$ENDDATA",
    "$P1R",
    "$P3R",
    "$P1B",
    "$BEGINDATETIME",
]
ODD = [
    None,
    "",
    "0",
    "1",
    "-1",
    "60",
    "1e308",
    "1e-320",
    "nan",
    "inf",
    "9" * 30,
    "F",
    "A",
    "²",
    "4,1e308",
    ",",
]


@settings(max_examples=600)
@given(
    changes=st.dictionaries(st.sampled_from(KEYS), st.sampled_from(ODD), max_size=3),
    edits=st.lists(st.tuples(st.integers(0, 460), st.binary(max_size=3)), max_size=2),
    cut=st.none() | st.integers(0, 1100),
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_gives_only_an_input_error(tmp_path_factory, fcs_bytes, changes, edits, cut):
    parameters = [("A", 32, 1024), ("B", 32, 1024), ("Time", 32, 1024)]
    content = bytearray(fcs_bytes(np.arange(30, dtype="<u4").tobytes(), parameters, KEYWORDS | changes))
    for at, patch in edits:
        content[at : at + len(patch)] = patch
    path = tmp_path_factory.getbasetemp() / "damaged.fcs"
    path.write_bytes(content[:cut])
    try:
        events = open_datasets(path)[0].read()
        summarise(path)
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert events.elapsed is None or (
            np.isfinite(events.elapsed).all() and (np.diff(events.elapsed) >= 0).all()
        )


def test_a_large_file_streams_in_little_memory_and_reads_whole_in_order(tmp_path):
    values = np.arange(4_000_000, dtype=np.float32).reshape(-1, 4)
    write_fcs(path := tmp_path / "large.fcs", Events(values, tuple("ABCD"), elapsed=np.arange(1e6)))
    whole = read_events(path)
    assert np.array_equal(whole.values[:, :4], values)
    assert np.array_equal(whole.elapsed, np.arange(1e6))
    tracemalloc.start()
    count = sum(map(len, open_events(path).chunks(timed=True)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 3e6) == (1_000_000, True)


@pytest.mark.parametrize("filled", [0, 300])
def test_a_copy_that_has_its_full_length_but_not_its_events_is_unfinished(fcs_bytes, save, filled):
    events = np.zeros((1000, 2), "<u2")
    events[:filled] = 7
    path = save(fcs_bytes(events.tobytes(), [("FSC", 16, 1024), ("SSC", 16, 1024)]), "a.fcs")
    with pytest.raises(Unfinished, match="ends in zeros"):
        open_events(path)


def test_a_copy_is_unfinished_before_its_header_or_its_next_well_has_arrived(fcs_bytes, save):
    well = fcs_bytes(b"\1\2", [("A", 8, 256)], {"$NEXTDATA": 1003})
    for content in (bytes(2006), well + bytes(1003)):
        with pytest.raises(Unfinished):
            open_datasets(save(content, "a.fcs"))


def with_header_offsets(content, start, end):
    return content[:26] + b"%8d%8d" % (start, end) + content[42:]


@pytest.mark.parametrize(
    ("header", "text"),
    [
        pytest.param((1000, 1008), (1001, 1008), id="HEADER starts a byte early"),
        pytest.param((1001, 1008), (1000, 1008), id="TEXT starts a byte early"),
        pytest.param((1001, 1001), (1001, 1001), id="the end repeats the start"),
        pytest.param((0, 0), (1001, 0), id="the end is blank"),
    ],
)
def test_the_offsets_that_fit_the_events_exactly_are_used(fcs_bytes, save, header, text):
    keywords = {"$BEGINDATA": text[0], "$ENDDATA": text[1]}
    content = fcs_bytes(np.arange(1, 5, dtype="<u2").tobytes(), [("A", 16, 1024)], keywords)
    path = save(with_header_offsets(content, *header), "a.fcs")
    assert read_events(path).values[:, 0].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(("size", "cause"), [(4, "truncated, with 2 of its 4"), (40, "no DATA offsets fit")])
def test_events_with_no_stated_end_have_to_reach_the_end_of_the_file(fcs_bytes, save, size, cause):
    content = fcs_bytes(b"\1" * size, [("A", 16, 1024)], {"$ENDDATA": 1001, "$TOT": 4})
    with pytest.raises(InputError, match=cause):
        open_events(save(with_header_offsets(content, 1001, 1001), "a.fcs"))


@pytest.mark.parametrize(
    ("keywords", "repeats"),
    [
        ({}, "$BYTEORD/4,3,2,1/$BEGINDATA/300/"),
        ({"$BYTEORD": "4,3,2,1", "$BEGINDATA": 300}, "$BYTEORD/1,2,3,4/$BEGINDATA/1001/"),
        ({}, "$P1B/16.0/$P1N/A/"),
    ],
)
def test_of_repeated_keywords_those_that_agree_with_the_header_are_used(fcs_bytes, save, keywords, repeats):
    path = save(fcs_bytes(b"\1\0", [("A", 16, 1024)], keywords, raw=repeats), "a.fcs")
    assert read_events(path).values.item() == 1


def test_repeats_that_nothing_settles_are_not_guessed(fcs_bytes, save):
    path = save(fcs_bytes(b"\1\0", [("A", 16, 1024)], raw="$BYTEORD/4,3,2,1/"), "a.fcs")
    with pytest.raises(InputError, match=r"gives \$BYTEORD twice"):
        open_events(path)
    path = save(fcs_bytes(b"\1\0", [("A", 16, 1024)], {"$VOL": 5}, raw="$VOL/7/"), "a.fcs")
    assert open_events(path).acquisition.volume_ml is None


@pytest.mark.parametrize(
    ("name", "keywords", "renamed"),
    [
        ("HDR-TM", {"$P2S": "Time"}, "HDR-TM"),
        ("FL9-H", {"$P2S": "Time"}, "FL9-H :: Time"),
        ("Clock", {"$P2S": "Time"}, "Clock :: Time"),
        ("T", {"$P2TYPE": "Time"}, "T :: Time"),
    ],
)
def test_time_under_another_name_is_a_clock_and_no_feature(fcs_bytes, save, name, keywords, renamed):
    data = np.array([[7, 10], [8, 20]], "<u2").tobytes()
    keywords = {"$TIMESTEP": 0.1, "$P2G": 4, **keywords}
    path = save(fcs_bytes(data, [("FSC", 16, 1024), (name, 16, 1024)], keywords), "a.fcs")
    assert read_events(path).elapsed.tolist() == [1, 2]
    assert [(c.name, c.feature) for c in summarise(path).statistics] == [("FSC", True), (renamed, False)]


def test_too_many_keywords_are_refused_before_they_are_parsed(fcs_bytes, save):
    path = save(fcs_bytes(b"\1", [("A", 8, 256)], raw="k/v/" * 200_001), "a.fcs")
    with pytest.raises(InputError, match="more than 200,000 keywords"):
        open_events(path)
