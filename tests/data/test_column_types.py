import numpy as np
import pandas as pd
import pytest

from distmb.data.encode import encode
from distmb.data.messages import DataWarning
from distmb.data.table import MAX_LEVELS, MISSING

pytestmark = pytest.mark.filterwarnings("ignore:set aside")
ROWS = 400


def rng(seed=0):
    return np.random.default_rng(seed)


def kinds(frame, **options):
    return {column.name: column.kind for column in encode(frame, **options).columns}


def read(values, **options):
    """One column, read beside a measurement."""
    frame = pd.DataFrame({"x": values, "other": rng(1).normal(size=len(values))})
    return encode(frame, **options).columns[0]


def draw(choices, rows=ROWS):
    return rng().choice(np.array(choices, object), rows)


def bell(low, high, size=ROWS):
    middle, spread = (low + high) / 2, (high - low) / 5
    return rng().normal(middle, spread, size).round().clip(low, high).astype(int)


COLUMNS = {
    "codes": (rng().integers(1, 5, ROWS), "categorical"),
    "flag": (rng().integers(0, 2, ROWS), "categorical"),
    "truth": (rng().random(ROWS) < 0.5, "categorical"),
    "declared": (pd.Categorical(rng().integers(100, 140, ROWS)), "categorical"),
    "numerals and words": (draw(["2", "3", "4", "5more"]), "ordinal"),
    "chromosomes": (draw([*map(str, range(1, 23)), "X", "Y"]), "categorical"),
    "age bands": (draw(["<18", "18-29", "30-64", "65+"]), "ordinal"),
    "rating to 5": (bell(1, 5), "ordinal"),
    "rating to 7": (bell(1, 7), "ordinal"),
    "rating to 10": (rng().integers(1, 11, ROWS), "ordinal"),
    "rating from 0": (bell(0, 10), "ordinal"),
    "rating around 0": (bell(-3, 3), "ordinal"),
    "half stars": (rng().integers(1, 11, ROWS) / 2, "ordinal"),
    "counts": (rng().poisson(4, ROWS), "continuous"),
    "ages": (rng().integers(18, 90, ROWS), "continuous"),
    "years": (rng().integers(2019, 2023, ROWS), "continuous"),
    "one row a year": (np.arange(1900, 2020), "continuous"),
    "list prices": (draw([9.99, 19.99, 49.99]), "continuous"),
    "unique prices": (rng().integers(10**6, 10**9, ROWS), "continuous"),
    "unique floats": (rng().normal(size=ROWS), "continuous"),
    "few floats in few rows": (draw([0.5, 1.0, 1.5], 20), "continuous"),
    "money as text": ([f"${n:,}" for n in rng().integers(500, 10**5, ROWS)], "continuous"),
    "durations": (pd.to_timedelta(rng().random(ROWS), "h"), "continuous"),
    "row numbers": (rng().permutation(ROWS), "ignored"),
    "ids with gaps": (10**8 + 10 * rng().choice(3 * ROWS, ROWS, replace=False), "ignored"),
    "ids with a repeat": (np.append(np.arange(ROWS), [3, 7]), "ignored"),
    "long ids": (pd.array([None, *range(2**60, 2**60 + ROWS)], "Int64"), "ignored"),
    "long ids as text": ([str(10**25 + i) for i in range(ROWS)], "ignored"),
    "text ids": ([f"p{i}" for i in range(ROWS)], "ignored"),
    "dates": (pd.date_range("2020", periods=ROWS), "ignored"),
    "dates as text": (draw(["03/01/2024", "04/01/2024", "5 Jan 2024"]), "ignored"),
    "constant": (np.full(ROWS, 0.5), "ignored"),
    "constant but for blanks": (draw(["a", None]), "ignored"),
    "empty": (np.full(ROWS, np.nan), "ignored"),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_is_typed_by_its_values(case):
    values, kind = COLUMNS[case]
    assert read(values).kind == kind


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize(
    "name", ["child", "barley", "diabetes", "hepar2", "pigs", "munin", "rand100"]
)
def test_samples_of_discrete_networks_are_categorical(yardstick, name, rows):
    frame, _ = yardstick.draw(yardstick.load(name), rows, 2)
    assert set(kinds(frame).values()) == {"categorical"}


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (rng().integers(0, 50, (2000, 12)), "categorical"),
        (np.char.add("level", rng().integers(0, 1000, (5000, 3)).astype(str)), "categorical"),
        (bell(1, 7, (200, 12)), "ordinal"),
        (bell(1, 5, (200, 40)), "ordinal"),
        (bell(0, 10, (200, 40)), "ordinal"),
        (rng().poisson(0.2, (1000, 40)), "continuous"),
        (rng().poisson(3, (1000, 3)), "continuous"),
        (rng().poisson(3, (1000, 30)), "continuous"),
    ],
)
def test_the_table_settles_ambiguous_columns(cells, kind):
    assert set(kinds(cells).values()) == {kind}


def answers(rows, columns, cuts):
    mood = 0.6 * rng(1).normal(size=(rows, 1))
    return np.digitize(mood + 0.8 * rng(2).normal(size=(rows, columns)), cuts)


@pytest.mark.parametrize("shape", [(300, 10), (300, 200), (5000, 10), (5000, 60)])
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "cuts", [[0.3, 1, 1.7, 2.3], [-2.4, -1.7, -1, -0.3], [0.2, 1, 1.6], [-0.5, 0.7]], ids=str
)
def test_ratings_are_ordinal_at_any_size(shape, first, cuts):
    assert set(kinds(answers(*shape, cuts) + first).values()) == {"ordinal"}


@pytest.mark.parametrize("shape", [(300, 10), (300, 200), (5000, 10), (5000, 60)])
@pytest.mark.parametrize("mean", [0.2, 1, 2, 8])
@pytest.mark.parametrize("measurements", [0, 20])
def test_counts_are_continuous_at_any_size(shape, mean, measurements):
    cells = np.hstack([rng().poisson(mean, shape), rng().normal(size=(shape[0], measurements))])
    assert set(kinds(cells).values()) == {"continuous"}


def test_a_flag_and_a_group_keep_their_kind_among_counts():
    frame = pd.DataFrame(rng().poisson(0.3, (1000, 30)))
    found = kinds(frame.assign(sex=rng(1).integers(0, 2, 1000), batch=rng(2).integers(0, 3, 1000)))
    assert [name for name, kind in found.items() if kind != "continuous"] == ["sex", "batch"]


def test_a_name_settles_whether_sparse_numbers_are_codes():
    stores, patients = 1000 + rng().integers(0, 60, ROWS) ** 2, rng().integers(0, 10**9, ROWS)
    frame = pd.DataFrame({"store_id": stores, "PatientID": patients, "paid": stores})
    assert list(kinds(frame).values()) == ["categorical", "ignored", "continuous"]


def test_ordered_categories_keep_their_order_and_lose_unused_levels():
    values = pd.Categorical(draw(["low", "mid", "top"]), ["low", "mid", "high", "top"], True)
    assert (read(values).kind, read(values).levels) == ("ordinal", ("low", "mid", "top"))


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Yes", "Yes", "Yes", "yes", " YES ", "No", "No", "no"], ("No", "Yes")),
        (["Y", "Y", "y", "N", "N", "n"], ("N", "Y")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["AaBb", "AABB", "aabb"], ("AABB", "AaBb", "aabb")),
        (["None", "Brick", "NA", "n/a", "?", "*", "", " "], ("Brick", "None")),
        (["caf\u00e9", "caf\u00e9", "cafe\u0301", "tea"], ("caf\u00e9", "tea")),
        ([1, "1", 1.0, "more"], (1, "more")),
    ],
)
def test_levels(cells, levels):
    assert read(draw(cells)).levels == levels


def test_missing_replaces_the_usual_markers():
    column = read(np.tile(["NA", "EU", "-", "EU"], 25), missing=["-"])
    assert (column.levels, column.missing) == (("EU", "NA"), 0.25)


@pytest.mark.parametrize("strays", [1, 120])
@pytest.mark.parametrize("numbers", [rng().normal(9, 1, ROWS), rng().integers(5, 12, ROWS)])
def test_stray_text_among_numbers_is_named(numbers, strays):
    with pytest.raises(ValueError, match=r"'x' holds numbers, but also '<5'"):
        read(["<5"] * strays + numbers.tolist())


def test_types_override_the_decision():
    frame = pd.DataFrame(
        {"a": bell(1, 4), "b": bell(20, 60), "c": draw(["lo", "mid", "hi"]), "d": np.arange(ROWS)}
    )
    types = {"a": "continuous", "b": "categorical", "c": "lo<mid<hi", "d": "continuous"}
    assert kinds(frame, types=types) == types | {"c": "ordinal"}
    assert encode(frame, types=types).columns[2].levels == ("lo", "mid", "hi")
    assert set(kinds(frame, types="categorical").values()) == {"categorical"}
    assert list(kinds(frame, types={"*": "ignored", "a": "ordinal"}).values())[:2] == [
        "ordinal",
        "ignored",
    ]


@pytest.mark.parametrize(
    ("values", "types", "message"),
    [
        (bell(1, 4), {"othr": "ordinal"}, "did you mean 'other'"),
        (bell(1, 4), {"x": "continous"}, "did you mean 'continuous'"),
        (draw(["a", "b", "c"]), {"x": "continuous"}, "'a'"),
        (draw(["a", "b", "c"]), {"x": "ordinal"}, "order of"),
        (draw(["a", "b", "c"]), {"x": ["a", "b"]}, "lacks 'c'"),
        (np.arange(MAX_LEVELS + 1), {"x": "categorical"}, "the limit is 2,000"),
        (np.arange(70_000), {"x": "categorical"}, "the limit is 2,000"),
        (np.append(np.arange(50.0), np.inf), None, "infinite"),
        ([[1, 2]] * 20, None, "lists or records"),
        (np.arange(5), None, "too few rows"),
    ],
)
def test_refusals_name_the_cause(values, types, message):
    with pytest.raises(ValueError, match=message):
        read(values, types=types)


def test_columns_set_aside_are_named_and_leave_the_table():
    frame = pd.DataFrame({"z": bell(1, 3), "id": np.arange(ROWS), "b": draw(["u", "v", None])})
    with pytest.warns(DataWarning, match=r"'id' \(an id\)"):
        dataset = encode(frame)
    assert [column.name for column in dataset.columns] == ["z", "id", "b"]
    assert dataset.table.names == ["b", "z"]
    expected = [frame.b.map({"u": 0, "v": 1}).fillna(MISSING), frame.z - 1]
    assert np.array_equal(dataset.table.codes, expected)
    assert dataset.table.codes.flags.c_contiguous


@pytest.mark.parametrize(
    ("file", "shape", "ignored", "blanks", "examples"),
    [
        ("sachs-continuous.tsv.gz", (7466, 11), [], 0, {"*": "continuous"}),
        ("sachs-interventional.tsv", (5400, 12), [], 0, {"Raf": "ordinal", "INT": "categorical"}),
        ("college-plans.tsv", (10318, 5), [], 0, {"*": "categorical"}),
        ("riboflavin.csv.gz", (71, 4089), [], 0, {"*": "continuous"}),
        ("myocardial-infarction.tsv.gz", (1700, 124), ["C1"], 15974, {"C2": "continuous"}),
        (
            "ames-housing.csv.gz",
            (2930, 83),
            ["Unnamed: 0", "Order", "PID"],
            13997,
            {"Yr Sold": "continuous", "SalePrice": "continuous", "Overall Qual": "ordinal"},
        ),
        ("mushroom.csv.gz", (8124, 23), ["veil-type"], 2480, {"*": "categorical"}),
        ("car-evaluation.csv", (1728, 7), [], 0, {"buying": "ordinal", "class": "categorical"}),
        ("kr-vs-kp.csv.gz", (3196, 37), [], 0, {"*": "categorical"}),
        ("splice.csv.gz", (3190, 62), ["Instance_name"], 0, {"*": "categorical"}),
    ],
)
def test_real_tables_match_their_sources(shared, file, shape, ignored, blanks, examples):
    dataset = encode(shared / "data" / "real" / file)
    assert (dataset.table.rows, len(dataset.columns)) == shape
    assert [column.name for column in dataset.columns if column.kind == "ignored"] == ignored
    assert (dataset.table.codes == MISSING).sum() == blanks
    for name, kind in examples.items():
        assert {c.kind for c in dataset.table.columns if name in ("*", c.name)} == {kind}
