"""What becomes of a row of words between a table's header and its numbers."""

import pytest

from phytostream.analysis.observations import read_observations
from phytostream.analysis.options import Pca
from phytostream.errors import InputError

HEADER = "sample,no3,po4,si\n"
ROWS = "s1,6.9,7.8,2.1\ns2,7.5,8.8,7.7\ns3,8.8,8.7,5.0\ns4,1.5,2.5,3.5\n"


@pytest.mark.parametrize("row", ["blank,<0.01,<0.01,<0.01", "blank,n.d.,BDL,<LOD", "s0,lost,lost,lost"])
def test_a_first_sample_with_no_number_is_refused_as_any_other_is(save, analyse, row):
    with pytest.raises(InputError, match=r"row 1 of 'no3' is .*, not a number"):
        analyse(Pca(), save(f"{HEADER}{row}\n{ROWS}"))


@pytest.mark.parametrize("row", ["Label,river,pond,river", "group,1,2,1"])
def test_a_table_with_samples_in_columns_is_refused(save, row):
    with pytest.raises(InputError, match="samples seem to be in columns; transpose it"):
        read_observations(save(f"{HEADER}{row}\n{ROWS}"))


def test_a_row_that_is_taken_for_units_is_reported(save):
    table = read_observations(save(f"{HEADER},µM,µM,mg/L\n{ROWS}"))
    assert len(table) == 4
    assert table.notes == ["Left out a row under the header, taken for units: µM, µM, mg/L."]
