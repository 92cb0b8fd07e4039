"""Missing values: as a level, as codes, and where they cost too many rows."""

from pathlib import Path

import numpy as np
import pytest

import regsel
from regsel.core.errors import InputError
from regsel.design.design import make_design

FAULTS = Path(__file__).parent / "fixtures" / "faults"


@pytest.mark.parametrize("named", ["region", "REGION", "all"])
def test_na_may_be_north_america(named):
    result = regsel.select(FAULTS / "na_level.csv", "sales", "BIC", missing_level=named)
    assert result.n == 120
    assert result.coefficients["region=NA"] == pytest.approx(10.197479, abs=1e-6)
    apac, *others = result.predict({"region": ["APAC", "NA", None, ""], "spend": [1] * 4})
    assert others == pytest.approx([apac + 10.197479] * 3)


def test_gaps_are_the_last_level_of_text_and_of_numbers():
    data = {
        "pool": ["yes", None, None, "yes", None, "yes", None, None],
        "cars": [10, 2, np.nan, 2, 10, np.nan, 2, 10],
        "area": [1, 5, 2, 7, 3, 9, 4, np.nan],
        "y": [3, 1, 4, 1, 5, 9, 2, 6],
    }
    design = make_design(data, "y", factor="cars", missing_level="all")
    assert design.levels == {"pool": ("yes", "NA"), "cars": ("2", "10", "NA")}
    assert design.rows.tolist() == list(range(7))
    assert design.X[:, design.column_names.index("cars=NA")].tolist() == [0, 0, 1, 0, 0, 1, 0]
    assert np.array_equal(design.encoder.encode(data)[:7], design.X)
    with pytest.raises(InputError, match=r"'area' holds numbers.*factor='area'"):
        make_design(data, "y", missing_level="area")
