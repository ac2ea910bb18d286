"""Cells that mean missing: by column, and codes that nobody listed."""

import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.data.encode import encode
from distmb.front.cli import run

ROWS = 1000


def rng(seed=0):
    return np.random.default_rng(seed)


def read(values, **options):
    frame = pd.DataFrame({"x": values, "other": rng(1).normal(size=len(values))})
    return encode(frame, **options).columns[0]


def coded(values, codes):
    """Every twentieth cell is one of the codes."""
    values = values.copy()
    values[::20] = np.resize(codes, len(values[::20]))
    return values


CODED = {
    "measurements": (rng().normal(size=ROWS), [999]),
    "both ends": (rng().normal(size=ROWS), [-99, 9999]),
    "single precision": (rng().normal(15, 8, ROWS).astype(np.float32), [999.9]),
    "a rating": (rng().integers(1, 6, ROWS), [9]),
    "a rating with two": (rng().integers(1, 6, ROWS), [8, 9]),
    "a long rating": (rng().integers(0, 11, ROWS), [77, 88, 99]),
    "a negative in a rating": (rng().integers(1, 6, ROWS), [-1]),
    "a flag": (rng().integers(0, 2, ROWS), [-9]),
    "counts": (rng().poisson(3, ROWS), [99]),
    "incomes": (rng().lognormal(10, 1, ROWS).round(), [-9, -8]),
    "wages from zero": (rng().integers(0, 200, ROWS) * 500, [-1]),
    "ages that reach 99": (rng().integers(18, 100, ROWS), [999]),
}


@pytest.mark.parametrize("case", CODED)
def test_a_far_code_is_read_as_a_blank(case):
    values, codes = CODED[case]
    column, blank = read(coded(values, codes)), read(coded(values.astype(float), [np.nan]))
    assert (column.kind, column.levels, column.missing) == (blank.kind, blank.levels, blank.missing)
    assert column.missing_codes == tuple(codes)
    assert f"{codes[-1]} taken as missing" in column.reason


REAL = {
    "ages": coded(rng().integers(18, 91, ROWS), [99]),
    "top-coded": np.minimum(rng().lognormal(5, 1.3, ROWS).round(), 999),
    "top-coded counts": np.minimum(rng().geometric(0.25, ROWS), 9),
    "a heavy tail": np.append(rng().poisson(1, ROWS), [9, 9]),
    "a single outlier": np.append(rng().normal(size=ROWS), 999),
    "prices": rng().choice([9, 19, 29, 99], ROWS),
    "doses": rng().choice([0, 1, 3, 9], ROWS),
    "cylinders": rng().choice([3, 4, 5, 6, 8], ROWS),
    "around zero": rng().integers(-1, 4, ROWS),
    "frost": rng().integers(-9, 30, ROWS),
    "logged counts": np.log2(rng().poisson(3, ROWS) + 0.5),
}


@pytest.mark.parametrize("case", REAL)
def test_real_values_stay(case):
    assert read(REAL[case]).missing == 0


def test_the_user_can_keep_a_code():
    values = coded(rng().integers(1, 6, ROWS), [99])
    assert read(values, missing={"x": []}).missing == read(values, missing=[]).missing == 0
    assert 99 in read(values, types={"x": "categorical"}).levels


@pytest.mark.parametrize("word", [".", "-", "null", ".a", "#VALUE!"])
def test_a_placeholder_among_numbers_is_blank(word):
    column = read(coded(rng().integers(0, 2, ROWS).astype(object), [word]))
    assert (column.levels, column.missing) == ((0, 1), pytest.approx(0.05))


@pytest.fixture
def frame():
    x = rng().normal(size=ROWS)
    region = rng(2).choice(["EU", "NA"], ROWS)
    hbp, kids = coded((x > 0) * 1, [2]), rng(3).integers(0, 3, ROWS)
    y = coded(x + rng(1).normal(0, 0.3, ROWS), [999])
    return pd.DataFrame({"x": x, "y": y, "hbp": hbp, "kids": kids, "region": region})


def test_markers_by_column(frame):
    *_, hbp, kids, region = encode(frame, missing={"hbp": [2], "region": []}).columns
    assert (hbp.levels, kids.levels, region.levels) == ((0, 1), (0, 1, 2), ("EU", "NA"))
    with pytest.raises(ValueError, match="did you mean 'hbp'"):
        encode(frame, missing={"hpb": 2})


@pytest.mark.filterwarnings("ignore:codes such as")
@pytest.mark.filterwarnings("error")
def test_a_saved_model_blanks_the_same_cells(frame, tmp_path):
    frame.to_csv(data := tmp_path / "t.csv", index=False)
    options = ["--missing", "hbp=2", "--missing", "region=", "--missing", "<=5"]
    assert run(["learn", str(data), "-o", str(tmp_path / "m.json"), *options]) == 0
    model = distmb.load(tmp_path / "m.json")
    blanked = frame.assign(y=frame.y.replace(999, np.nan), hbp=frame.hbp.replace(2, np.nan))
    assert model.sample(1000, seed=0).y.max() < 10
    assert model.predict(frame, "x").equals(model.predict(blanked, "x"))
    more = model.predict(blanked.fillna({"y": 5}), "x", missing={"y": 5})
    assert more.equals(model.predict(blanked, "x"))
