import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distmb.data.encode import encode
from distmb.data.files import parquet
from distmb.data.files.read import read_table
from distmb.data.table import MISSING
from distmb.data.types.known import column_values
from distmb.front.cli import run

pytestmark = pytest.mark.filterwarnings("ignore:set aside", "ignore:left out")


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), 150
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "weight": rng.normal(70, 10, rows).round(2),
            "city": rng.choice(["Zürich", "Rome, NY", "L'Aquila"], rows),
            "income": rng.lognormal(8, 1, rows).astype(int),
            "rating": rng.integers(1, 6, rows),
            "member": rng.random(rows) < 0.5,
            "code": rng.choice([0, 1, 3], rows),
        }
    )
    return frame.assign(weight=frame.weight.mask(rng.random(rows) < 0.1))


def assert_same(source, frame, **options):
    got, expected = encode(source, **options).table, encode(frame).table
    assert got.columns == expected.columns
    assert np.array_equal(got.codes, expected.codes)


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def write(folder, text, name="table.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def grouped(frame):
    return frame.assign(income=[f"{n:,}".replace(",", ".") for n in frame.income])


TEXTS = {
    "plain": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "bars": lambda f: csv(f, sep="|"),
    "spaces": lambda f: csv(f, sep=" ", na_rep="NA"),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "decimal commas and markers": lambda f: csv(f, sep=";", decimal=",", na_rep=" ? "),
    "thousands": lambda f: csv(grouped(f), sep=";", decimal=","),
    "byte-order mark": lambda f: "\ufeff" + csv(f, quoting=1),
    "windows": lambda f: csv(f, lineterminator="\r\n"),
    "old mac": lambda f: csv(f, lineterminator="\r"),
    "padded": lambda f: csv(f, sep=";").replace(";", " ; "),
    "padded and quoted": lambda f: csv(f, sep=";", quoting=1).replace(";", "; "),
    "empty rows": lambda f: "\n" + csv(f).replace("\n7,", "\n\n,,,,,,\n \n7,") + ",,\n\n",
    "title": lambda f: "Survey, spring wave\n\n" + csv(f),
    "padded title": lambda f: "Survey;;;;;;\nExported:;today;;;;;\n" + csv(f, sep=";"),
    "excel's hint": lambda f: "sep=;\n" + csv(f, sep=";"),
    "trailing delimiter": lambda f: csv(f, lineterminator=",\n"),
    "row names as R writes them": lambda f: csv(f).removeprefix("id,"),
    "units": lambda f: csv(f).replace("\n", "\n,kg,,EUR,,,\n", 1),
    "questions, as Qualtrics writes them": lambda f: csv(f).replace(
        "\n", "\n" + "Please tell us?," * 6 + "And?\n" + '"{""ImportId"":1}",' * 6 + "x\n", 1
    ),
    "totals": lambda f: csv(f) + f"Total,{f.weight.sum():.2f},,{f.income.sum()},,,\n",
    "aligned": lambda f: f.to_string(index=False),
    "aligned, with empty cells": lambda f: f.to_string(index=False, na_rep=""),
    "aligned, with an index": lambda f: f.drop(columns="id").to_string(),
    "aligned under a title": lambda f: "The spring wave\n\n" + f.to_string(index=False),
    "a shuffled saved index": lambda f: f.set_axis(f.id.to_numpy() ** 2 % 97).to_csv(),
    "dots for blanks": lambda f: csv(f, na_rep="."),
    "failed formulas": lambda f: csv(f, na_rep="#DIV/0!"),
    "joined files": lambda f: csv(f[:70]) + csv(f[70:]),
}


@pytest.mark.parametrize("style", TEXTS)
def test_a_file_as_people_save_it_reads_as_the_clean_table(frame, tmp_path, style):
    assert_same(write(tmp_path, TEXTS[style](frame)), frame)


def test_options_settle_what_a_file_leaves_open(frame, tmp_path):
    assert_same(write(tmp_path, csv(frame).encode("utf-16")), frame, encoding="utf-16")
    assert_same(write(tmp_path, csv(frame).encode("cp1252")), frame, encoding="cp1252")
    assert_same(write(tmp_path, "a,b,c,d,e,f,g\n" + csv(frame)), frame, skip_rows=1)
    path = write(tmp_path, "a;b\n" + "1.234;987\n" * 12)
    assert [read_table(path, decimal=mark).a.astype(float)[0] for mark in ".,"] == [1.234, 1234]


def test_values_past_the_first_rows_are_not_cut_to_fit(tmp_path):
    path = write(tmp_path, "a,b\n" + "1,2\n" * 500 + "70000,2.5\n")
    assert read_table(path).iloc[-1].tolist() == [70000, 2.5]


def test_a_marker_is_blank_among_numbers_and_kept_among_labels(tmp_path):
    path = write(tmp_path, "size,region\n" + "NA,EU\n1.5,NA\n" * 10)
    assert read_table(path).dtypes["size"].kind == "f"
    assert encode(path, missing=["?"], types={"size": "ignored"}).columns[1].levels == ("EU", "NA")


def test_other_formats(frame, tmp_path):
    frame.to_parquet(tmp_path / "a [1].parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    write(tmp_path, gzip.compress(csv(frame, sep="\t").encode()), "a.tsv.gz")
    for path in tmp_path.iterdir():
        assert_same(path, frame)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda f: pl.from_pandas(f).lazy(),
        pa.Table.from_pandas,
        lambda f: f.convert_dtypes(),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype(object),
        lambda f: f.astype({"weight": str, "income": str}),
        lambda f: f.astype({"rating": float, "code": "uint8", "city": "category"}),
        lambda f: f[f.columns[::-1]],
        lambda f: f.assign(weight=f.weight * 1e-9, income=f.income + 10**6),
    ],
)
def test_container_order_and_units_change_nothing(frame, convert):
    assert_same(convert(frame), frame)


@pytest.mark.parametrize("scale", [1e-9, 0.1, 1e12])
def test_units_of_whole_numbers_change_nothing(frame, scale):
    numbers = frame[["income", "rating", "code"]].assign(age=frame.id % 41 + 20)
    got, expected = encode(numbers * scale).table, encode(numbers).table
    assert [c.kind for c in got.columns] == [c.kind for c in expected.columns]
    assert np.array_equal(got.codes, expected.codes)


def test_row_order_only_reorders_the_codes(frame):
    order = np.random.default_rng(1).permutation(len(frame))
    assert np.array_equal(
        encode(frame.iloc[order]).table.codes, encode(frame).table.codes[:, order]
    )


def test_transpose_reads_variables_from_rows(frame, tmp_path):
    numbers = frame[["weight", "income", "rating"]].rename(index="sample {}".format)
    assert_same(write(tmp_path, numbers.T.to_csv()), numbers, transpose=True)
    assert_same(numbers.T, numbers, transpose=True)
    assert "rows: 'weight'" in encode(numbers.T, transpose=True).summary()


def test_partitions_give_the_table_of_the_whole(frame, tmp_path, monkeypatch):
    import dask.dataframe as dd

    monkeypatch.setattr(parquet, "PIECE_CELLS", 200)
    frame = frame.sort_values("city", ignore_index=True)  # Most partitions lack most levels.
    pieces = dd.from_pandas(frame, npartitions=12)
    assert_same(pieces, frame)
    pieces.to_parquet(tmp_path / "dask")
    assert_same(tmp_path / "dask", frame)
    assert read_table(tmp_path / "dask").income.equals(frame.income)

    (tmp_path / "drift").mkdir()
    frame[:50].to_parquet(tmp_path / "drift" / "0.parquet")
    frame[50:].astype({"rating": float}).to_parquet(tmp_path / "drift" / "1.parquet")
    assert_same(tmp_path / "drift", frame)

    frame = frame.sort_values("code", kind="stable", ignore_index=True)
    frame.to_parquet(tmp_path / "hive", partition_cols=["code"])
    assert_same(tmp_path / "hive", frame)


def test_partitions_with_other_columns_are_refused(frame, tmp_path):
    frame.drop(columns="city").to_parquet(tmp_path / "0.parquet")
    frame.to_parquet(tmp_path / "1.parquet")
    with pytest.raises(ValueError, match="has a column 'city'"):
        encode(tmp_path)


BODY = "1,2,3\n4,5,6\n" * 100


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,b,c\n", "no rows"),
        ("t.csv", "a,b,c\n1,2,3\n", "too few rows"),
        ("t.csv", "a,b,a\n" + BODY, "duplicate column names: 'a'"),
        ("t.csv", "a,b,c\n" + BODY + "1,2\n", "row 202 has 2 cells"),
        ("t.csv", "a,b,c\n1,2,3,4\n" + BODY, "row 2 has 4 cells"),
        ("t.csv", "a,b,c\n" + BODY + '1,2,"3\n' + BODY, "never closed"),
        ("t.csv", "0,1,1\n" + BODY, "--no-header"),
        ("t.csv", "Site,north,\na,b,c\n" + BODY, "--skip-rows"),
        ("t.csv", "a;b\n" + "1.234;987\n" * 20, "--decimal"),
        ("t.csv", ("a,b,c\n" + BODY).encode("utf-16"), "--encoding"),
        ("t.csv", ("a,b,c\n" + BODY * 50 + "é,1,2\n").encode("cp1252"), "--encoding"),
        ("t.csv.gz", gzip.compress(("a,b,c\n" + BODY).encode())[:-12], "t.csv.gz"),
        ("t.parquet", "a,b,c\n" + BODY, "t.parquet"),
        ("t.xlsx", "a,b,c\n" + BODY, "not a workbook"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        encode(write(tmp_path, content, name))


def test_a_path_is_a_local_file_and_never_a_pattern(tmp_path):
    write(tmp_path, "a,b,c\n" + BODY)
    with pytest.raises(ValueError, match="no such file"):
        encode(tmp_path / "*.csv")


@given(st.text('a1,;."\n\r\t é-', max_size=12), st.integers(0, 130))
def test_damage_gives_a_table_or_a_clear_error(tmp_path_factory, junk, at):
    text = "a,b,c\n" + BODY[:120]
    path = write(tmp_path_factory.getbasetemp(), text[:at] + junk + text[at:])
    try:
        assert encode(path).table.rows >= 10
    except ValueError as error:
        assert type(error) is ValueError


def test_new_rows_are_read_by_the_same_rules(frame):
    table = encode(frame).table
    for column, codes in zip(table.columns, table.codes, strict=True):
        for series in frame[column.name], frame[column.name].astype(str):
            values = column_values(series, column)
            if column.levels:
                assert np.array_equal(values, codes)
            else:
                assert np.array_equal(values, frame[column.name], equal_nan=True)
                assert np.array_equal(np.isnan(values), codes == MISSING)
    city, weight = table.columns[0], table.columns[-1]
    assert column_values(pd.Series([" zürich", "?", None, "Bern"]), city).tolist() == [
        2,
        -1,
        -1,
        -2,
    ]
    with pytest.raises(ValueError, match="'<5'"):
        column_values(pd.Series(["1.5", "<5"]), weight)


def test_inspect_lists_every_column(frame, tmp_path, capsys):
    path = write(tmp_path, csv(frame.rename(columns={"code": "\x1b[2J"})))
    assert run(["inspect", str(path), "--types", "rating=categorical"]) == 0
    out, err = capsys.readouterr()
    rows = [line.split()[:4] for line in out.splitlines()]
    assert rows[1] == ["id", "ignored", "0.0%", "an"]
    assert rows[5] == ["rating", "categorical", "5", "0.0%"]
    assert rows[7][0] == r"\x1b[2J"
    assert "150 rows, 7 columns" in err
