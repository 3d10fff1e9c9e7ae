from pathlib import Path

import pytest

from phytostream import InputError
from phytostream.jobs.address import locate


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("postgresql://ann:s3cret@shore:5433/jobs", "s3cret"),
        ("postgres://ann:s3%2Fcret@shore:5433/jobs", "s3/cret"),
        ("postgresql+psycopg://ann:s3@cr:et@shore:5433/jobs", "s3@cr:et"),
        ("postgresql://ann@shore:5433/jobs?password=s3cret", "s3cret"),
        (" postgresql://ann@shore:5433/jobs\n", None),
    ],
)
def test_a_password_is_taken_out_of_the_url_that_is_shown(url, password):
    address = locate(url)
    assert address.password == password
    assert address.folder is None
    assert f"{address}" == f"{address!r}" == "postgresql://ann@shore:5433/jobs"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ann:s3cret/x@shore/jobs",
        "postgresql://ann:1234/s3cret@shore/jobs",
        "postgresql://ann:s3cret#x@shore/jobs",
        "postgresql://ann:a@b/s3cret@shore/jobs",
        "postgresql://ann:[s3cret@shore/jobs",
        "postgresql://ann:s3cret@shore",
        "postgresql:/ann:s3cret@shore/jobs",
        "mysql://ann:s3cret@shore/jobs",
        "host=shore password=s3cret",
    ],
)
def test_a_mistyped_url_is_refused_without_repeating_it(text):
    with pytest.raises(InputError) as refusal:
        locate(text)
    assert "s3cret" not in str(refusal.value)


def test_only_paths_inside_the_queues_folder_are_stored_relative(tmp_path):
    queue = locate(str(tmp_path / "store"))
    assert Path(queue.portable(tmp_path / "store" / "analyses")) == Path("analyses")
    assert queue.resolve("analyses") == tmp_path / "store" / "analyses"
    assert queue.resolve(queue.portable(tmp_path / "table.csv")) == tmp_path / "table.csv"
