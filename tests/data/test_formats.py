"""Formats other than delimited text."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import scipy.io
import scipy.sparse

from distmb.data.encode import encode
from distmb.data.files.batches import open_batches
from distmb.data.files.read import read_table

pytestmark = pytest.mark.filterwarnings("ignore:set aside")
ROWS = 120


def columns_of(source, **options):
    return {column.name: column for column in encode(source, **options).columns}


def assert_same(source, frame, **options):
    got, expected = encode(source, **options).table, encode(frame).table
    assert got.columns == expected.columns
    assert np.array_equal(got.codes, expected.codes)


@pytest.fixture
def survey():
    return pd.DataFrame(
        {
            "party": np.tile([1.0, 2, 3, 9], 30),
            "view": np.tile([1.0, 2, 3], 40),
            "age": np.append(np.arange(110) % 70 + 18.0, [0] * 10),
        }
    )


LABELS = {
    "party": {1: "Red", 2: "Green", 3: "Blue", 9: "Other"},
    "view": {1: "Cat", 2: "Ant", 3: "Bee"},
    "age": {0: "Refused"},
}


def test_spss_labels_measures_and_missing_codes(survey, tmp_path):
    pyreadstat.write_sav(
        survey,
        path := tmp_path / "t.sav",
        variable_value_labels=LABELS,
        missing_ranges={"party": [9]},
        variable_measure={"view": "ordinal"},
    )
    party, view, age = columns_of(path).values()
    assert (party.levels, party.missing) == (("Blue", "Green", "Red"), 0.25)
    assert (view.kind, view.levels) == ("ordinal", ("Cat", "Ant", "Bee"))
    assert (age.kind, age.missing) == ("continuous", pytest.approx(10 / ROWS))
    assert columns_of(path, missing={"party": [1]})["party"].levels == ("Blue", "Green")


def test_stata_labels_and_missing_codes(survey, tmp_path):
    survey["party"] = survey.party.astype(object).replace(9, "a")
    labels = {"party": {1: "Red", 2: "Green", 3: "Blue", "a": "Away"}}
    path = tmp_path / "t.dta"
    pyreadstat.write_dta(
        survey, path, variable_value_labels=labels, missing_user_values={"party": ["a"]}
    )
    party = columns_of(path)["party"]
    assert (party.levels, party.missing) == (("Blue", "Green", "Red"), 0.25)


def test_arff(tmp_path):
    (path := tmp_path / "t.arff").write_text(
        "% A note\n@relation r\n@attribute 'the city' {'New York', Zürich}\n"
        "@attribute n {10,20,45}\n"
        "@attribute x numeric\n@attribute day DATE 'yyyy-MM-dd'\n@data\n"
        + "".join(f"'New York',10,{i}.5,2020-01-01\nZürich,45,?,2020-01-02\n" for i in range(20)),
        "utf-8",
    )
    city, n, x, day = encode(path).columns
    assert (city.name, city.levels, n.levels) == ("the city", ("New York", "Zürich"), ("10", "45"))
    assert (x.kind, x.missing, day.reason) == ("continuous", 0.5, "dates")


def test_arrays_and_feather(survey, tmp_path):
    np.save(tmp_path / "plain.npy", survey.to_numpy())
    np.save(tmp_path / "records.npy", survey.to_records(index=False))
    survey.to_feather(tmp_path / "t.feather")
    assert_same(tmp_path / "plain.npy", survey.to_numpy())
    assert_same(tmp_path / "records.npy", survey)
    assert_same(tmp_path / "t.feather", survey)
    np.save(tmp_path / "pickled.npy", survey.to_numpy(object))
    with pytest.raises(ValueError, match="objects"):
        encode(tmp_path / "pickled.npy")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.rds", b"\x1f\x8b\0", "R data.*write.csv"),
        ("t.sas7bdat", b"\0", "SAS"),
        ("t.json.gz", b"\0", "JSON"),
        ("t.csv.xz", b"\0", "xz.*unpack"),
        ("t.dta.gz", b"\0", "unpack"),
        ("t.csv", b"PK\x03\x04\0", "workbook"),
        ("t", b"PAR1\x15\0", "Parquet"),
        ("t.sav", b"a,b\n", "not an SPSS file"),
        ("t.dta", b"a,b\n", "not a Stata file"),
        ("t.arff", b"a,b\n", "ARFF"),
        ("t.npy", b"a,b\n", "t.npy"),
        ("t.mtx", b"a,b\n", "Matrix Market"),
        ("t.h5ad", b"a,b\n", "t.h5ad"),
    ],
)
def test_other_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        encode(tmp_path / name)


@pytest.mark.parametrize(
    "keys",
    [["1", "2", "3+"], [True, False], ["a/b", "c d", None], ["3.1", "3.10"], [5, 20]],
    ids=str,
)
@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partitioned_parquet(survey, tmp_path, keys, writer):
    frame = survey.assign(key=keys * (ROWS // len(keys)))
    if writer == "pandas":
        frame.to_parquet(tmp_path / "t", partition_cols=["key"])
    else:
        pl.from_pandas(frame).write_parquet(tmp_path / "t", partition_by="key")
    assert columns_of(tmp_path / "t") == columns_of(frame)


def test_a_timestamp_index_stays_with_the_table(survey, tmp_path):
    import dask.dataframe as dd

    frame = survey.set_axis(pd.date_range("2024", periods=ROWS, freq="h"))
    frame.to_csv(tmp_path / "t.csv")
    frame.to_excel(tmp_path / "t.xlsx")
    frame.to_parquet(tmp_path / "t.parquet")
    (pieces := dd.from_pandas(frame, npartitions=3)).to_parquet(tmp_path / "folder")
    for source in frame, pieces, *tmp_path.iterdir():
        assert read_table(source).index.tolist() == frame.index.tolist()
        with open_batches(source) as batches:
            assert batches.index().tolist() == frame.index.tolist()
        assert_same(source, frame)


@pytest.fixture
def counts():
    cells = np.random.default_rng(0).poisson(0.5, (ROWS, 6))
    return pd.DataFrame(cells, columns=["A", "B", "B-1", "C", "D", "E"])


@pytest.mark.parametrize("layout", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_sparse_matrices(counts, layout):
    cells = counts.to_numpy(float)
    assert_same(layout(cells), cells)
    assert_same(layout(cells.T), cells, transpose=True)
    assert_same(read_table(layout(cells)), cells)


def test_a_10x_folder(counts, tmp_path):
    with gzip.open(tmp_path / "matrix.mtx.gz", "wb") as stream:
        scipy.io.mmwrite(stream, scipy.sparse.coo_array(counts.T))
    (tmp_path / "genes.tsv").write_text("".join(f"id{i}\t{s}\n" for i, s in enumerate("ABBCDE")))
    (tmp_path / "barcodes.tsv").write_text("".join(f"cell{i}\n" for i in range(ROWS)))
    assert_same(tmp_path, counts)
    assert read_table(tmp_path).index[1] == "cell1"


@pytest.mark.parametrize("layout", [scipy.sparse.csr_matrix, np.asarray])
def test_anndata(counts, tmp_path, layout):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(layout(counts.to_numpy(np.float32)))
    # As objects, since older releases of anndata cannot write pandas's own strings.
    data.obs_names, data.var_names = data.obs_names.astype(object), counts.columns.astype(object)
    data.write_h5ad(path := tmp_path / "t.h5ad")
    for source in data, path, anndata.read_h5ad(path, backed="r"):
        assert_same(source, counts)


def test_a_sparse_matrix_is_never_dense_as_a_whole():
    matrix = scipy.sparse.random_array((4000, 4000), density=0.01, format="csr", random_state=0)
    tracemalloc.start()
    with open_batches(matrix) as batches:
        total = sum(frame.to_numpy().sum() for _, frame in batches.read(np.arange(4000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == pytest.approx(matrix.sum())
    assert peak < 4000 * 4000 * 8 / 3
