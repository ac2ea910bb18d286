"""Text files that could be taken for another table than they hold."""

import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.data.encode import encode
from distmb.data.files.read import read_table
from distmb.data.messages import DataWarning
from distmb.export.formats import read_edges
from distmb.front.cli import run

pytestmark = pytest.mark.filterwarnings("ignore:set aside")
ROWS = 200


def draw(*choices, seed=0):
    return np.random.default_rng(seed).choice(np.array(choices, object), ROWS)


def normal(columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, columns)).round(3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


HEADLESS = {
    "labels": {
        0: draw("no", "yes"),
        1: draw("low", "high", seed=1),
        2: draw("red", "blue", seed=2),
    },
    "the same labels": {i: draw("no", "yes", seed=i) for i in range(3)},
    "mixed": {0: draw(*range(18, 90)), 1: draw("clerk", "cook"), 2: normal(1)[0]},
    "distinct integers": {0: draw(*range(5)), 1: draw(*range(20, 90)), 2: draw(*range(500, 900))},
    "rising measurements": normal(3) + np.array([0, 10, 100]),
    "names and days": {0: [f"p{i}" for i in range(ROWS)], 1: pd.date_range("2020", periods=ROWS)},
}


@pytest.mark.parametrize("case", HEADLESS)
def test_a_file_without_a_header_is_refused_until_that_is_said(path, case):
    frame = pd.DataFrame(HEADLESS[case])
    frame.to_csv(path, header=False, index=False)
    with pytest.raises(ValueError, match="--no-header"):
        read_table(path)
    assert read_table(path, header=False).to_numpy().tolist() == frame.to_numpy().tolist()


def test_the_header_option_reaches_sheets_and_the_command_line(tmp_path, capsys):
    pd.DataFrame(HEADLESS["mixed"]).to_excel(book := tmp_path / "t.xlsx", header=False, index=False)
    assert run(["inspect", str(book)]) == 2
    assert run(["inspect", str(book), "--no-header"]) == 0
    assert "200 rows, 3 columns" in capsys.readouterr().err
    with pytest.raises(ValueError, match="True or False"):
        distmb.learn(book, header=0)


@pytest.mark.parametrize(
    "names", [[0, 1, 2], [2019, 2020, 2021], [3, 1, 2], [7157, 1956, 672], [400.5, 401, 403]]
)
def test_numbers_can_be_names(path, names):
    normal(3).set_axis(names, axis=1).to_csv(path, index=False)
    assert read_table(path).shape == (ROWS, 3)


def test_rows_that_equal_the_header_are_kept_when_they_are_data(path):
    frame = pd.DataFrame(
        {item: draw(item, "none", seed=len(item)) for item in ("tea", "milk", "sugar")}
    )
    frame.to_csv(path, index=False)
    assert read_table(path, header=True).equals(frame.astype("str"))


def test_a_row_of_questions_is_named_and_can_be_kept(path):
    answers = pd.DataFrame(HEADLESS["labels"]).add_prefix("Q")
    wording = pd.DataFrame([["Do you cycle?", "How far?", "Colour?"]], columns=answers.columns)
    pd.concat([wording, answers]).to_csv(path, index=False)
    with pytest.warns(DataWarning, match="Do you cycle"):
        assert len(read_table(path)) == ROWS
    assert len(read_table(path, header=True)) == ROWS + 1


@pytest.mark.parametrize(
    "write",
    [
        lambda f, p: np.savetxt(p, f, fmt="%10.3f", header="a b c"),
        lambda f, p: p.write_text(f.to_csv(index=False, sep="\t").replace("\t", "\t\t")),
        lambda f, p: p.write_text(f.to_csv(index=False, sep=" ").replace(" ", "   ")),
        lambda f, p: p.write_text(f.to_string(index=False, decimal=",")),
        lambda f, p: p.write_text(f.to_string(index=False).replace("\n", "\n--- --- ---\n", 1)),
    ],
)
def test_aligned_numbers(path, write):
    write(frame := normal(3).set_axis(list("abc"), axis=1), path)
    pd.testing.assert_frame_equal(read_table(path), frame)


def test_an_aligned_row_that_lacks_a_cell_is_named(path):
    path.write_text("a  b  c\n" + "1.5  22.25  3\n10.25  2  300\n" * 20 + "7  8\n")
    with pytest.raises(ValueError, match="'7  8'"):
        read_table(path)


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("ticks", [("1", "2", "3", "1,2", "1,3"), ("1", "2,4", "1,2,4")])
def test_ticked_options_are_labels_beside_any_decimal_mark(path, sep, ticks):
    frame = pd.DataFrame({"modes": draw(*ticks), "km": normal(1)[0]})
    frame.to_csv(path, index=False, sep=sep, decimal="," if sep == ";" else ".")
    modes, km = encode(path).columns
    assert (set(modes.levels), modes.kind, km.kind) == (set(ticks), "categorical", "continuous")


def test_pairs_that_may_be_ticks_or_fractions_need_the_option(path):
    pd.DataFrame({"x": draw("1,2", "1,3", "2,3"), "y": draw(1, 2)}).to_csv(path, index=False)
    with pytest.raises(ValueError, match="--decimal"):
        encode(path)
    assert encode(path, decimal=".").columns[0].levels == ("1,2", "1,3", "2,3")
    assert set(read_table(path, decimal=",").x) == {1.2, 1.3, 2.3}


def test_halves_are_fractions(path):
    pd.DataFrame({"x": draw("1", "1,5", "2", "4,5", "5"), "y": 1}).to_csv(
        path, index=False, sep=";"
    )
    assert set(read_table(path).x) == {1, 1.5, 2, 4.5, 5}


@pytest.mark.parametrize(
    "matrix",
    [
        normal(12).corr(),
        normal(60).cov(),
        normal(4).corr(),
        normal(12).corr().where(np.tri(12, dtype=bool)),
    ],
)
def test_a_matrix_of_correlations_is_refused(path, matrix):
    matrix = matrix.rename(index="v{}".format, columns="v{}".format)
    matrix.to_csv(path)
    for source in matrix, path:
        with pytest.raises(ValueError, match="correlation"):
            encode(source)


def test_a_table_may_be_square():
    assert encode(normal(ROWS)).table.rows == ROWS


@pytest.mark.parametrize(
    "cell", ["two\nlines\n", "x" * 300_000, "y\n" * 500, "z" * 9_000_000], ids=len
)
@pytest.mark.parametrize("row", [0, -1])
def test_long_and_broken_cells(path, cell, row):
    frame = pd.DataFrame({"n": range(ROWS), "note": "short"})
    frame.iloc[row, 1] = cell
    frame.to_csv(path, index=False)
    assert read_table(path).note.str.split().tolist() == frame.note.str.split().tolist()


@pytest.mark.parametrize(
    "text",
    [
        '"from" "to"\n"1" "my a" "b"\n"2" "01" "b"\n',
        "from\tto\n1\tmy a\tb\n2\t01\tb\n",
        '"","from","to"\n"1","my a","b"\n"2","01","b"\n',
        "Arcs\n\nsource;target;\nmy a;b;\n;;\n01;b;\n",
    ],
)
def test_edge_lists_as_r_and_spreadsheets_write_them(path, text):
    path.write_text(text)
    assert read_edges(path).to_numpy().tolist() == [["my a", "b", True], ["01", "b", True]]


@pytest.mark.parametrize(
    "states",
    [
        ["very low", "x _y_", "1;2"],
        ["_-2.2_-0.6]", "[-9_0_", "[0_9]"],
        ["(0, 1]", "(1, 2]", "(2, 3]"],
        ["(0,1]", "1,000", "low (1) 2"],
        ["a/b", "<5", "it's"],
    ],
)
def test_bif_as_bnlearn_and_pgmpy_write_it(tmp_path, states):
    rows = "".join(
        f"  ({s}, no) 0.{i}, 0.{9 - i}99;\n  ({s}, yes) 1, 0;\n" for i, s in enumerate(states)
    )
    (tmp_path / "n.bif").write_text(
        "network unknown {\n}\n"
        f"variable BMI (kg) {{\n  type discrete [ 3 ] {{ {', '.join(states)} }};\n}}\n"
        "variable my b {\n  type discrete [ 2 ] { no, yes };\n}\n"
        "variable c {\n  type discrete [ 2 ] { no, yes };\n}\n"
        "probability ( BMI (kg) ) {\n  table 0.2, 0.3, 0.5;\n}\n"
        "probability ( my b ) {\n  table 0.5, 0.5;\n}\n"
        f"probability ( c | BMI (kg), my b ) {{\n{rows}}}\n"
    )
    model = distmb.load(tmp_path / "n.bif")
    assert model.columns[0].levels == tuple(states)
    chances = model.predict_proba({"BMI (kg)": states[2], "my b": "no"}, "c")
    assert chances["no"][0] == pytest.approx(0.2, abs=0.001)
