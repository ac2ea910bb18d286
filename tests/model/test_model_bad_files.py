"""A damaged file gets a ValueError that names it, or else gives a model that works."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distmb
from distmb.export.formats import read_edges

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")

JSON = Path(__file__).with_name("version1.json").read_text()
BIF = """network n { property "a note"; }
variable a { type discrete [ 2 ] { yes, no }; }
variable b { type discrete [ 3 ] { x, y, z }; }
probability ( a ) { table 0.25, 0.75; }
probability ( b | a ) {
  (yes) 0.2, 0.3, 0.5;
  default 0, 0, 1;
}
"""
BIF_TOKENS = re.findall(r"[\w.]+|\S", BIF)
STRAYS = ["nan", "inf", "-1", "1e999", "9" * 5000, "/*", "//", '""', "\0", "distmb_column = x7b"]

json_values = st.sampled_from(
    [None, True, -1, 0, 1, 2, 10**30, 0.5, -1e9, "", "sky", "heat", "id", [], [0], [0, 0], [[]], {}]
) | st.sampled_from(["ignored", "continuous", "categorical", "table", "linear", "logistic"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bad")


def check(path, content):
    path.write_bytes(content)
    try:
        model = distmb.load(path)
    except ValueError as error:
        assert path.name in str(error)
        return
    rows = model.sample(5, seed=1)
    assert len(model.dag) == len(model.columns)
    assert not np.isnan(model.log_likelihood(rows)).any()


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(BIF_TOKENS) - 1),
            st.lists(st.sampled_from([*BIF_TOKENS, *STRAYS]), max_size=2),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_bif_with_changed_words(folder, edits):
    tokens = BIF_TOKENS.copy()
    for place, words in edits:
        tokens[place] = " ".join(words)
    check(folder / "net.bif", " ".join(tokens).encode())


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=400)
@given(st.randoms(use_true_random=False), st.booleans(), json_values)
def test_json_with_a_changed_value(folder, random, remove, value):
    document = json.loads(JSON)
    node, key = random.choice(list(places(document)))
    if remove:
        del node[key]
    else:
        node[key] = value
    check(folder / "net.json", json.dumps(document).encode())


@pytest.mark.parametrize("name", ["net.bif", "net.json", "net.bif.gz"])
@given(st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_cut_or_overwritten_bytes(folder, name, share, noise, cut):
    content = (JSON if name == "net.json" else BIF).encode()
    content = gzip.compress(content, mtime=0) if name.endswith(".gz") else content
    at = int(share * len(content))
    check(folder / name, content[:at] + noise + (b"" if cut else content[at + len(noise) :]))


WIDE = "".join(f"variable v{i} {{ type discrete [2] {{a,b}}; }}" for i in range(80)) + "".join(
    f"probability (v{i} | {','.join(f'v{j}' for j in range(i))}) {{ default .5,.5; }}"
    for i in range(80)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no variable"),
        (BIF.replace("0.3,", "0.3x,"), r"line 6.*0\.3x"),
        (BIF.replace("0.25", "0.5"), r"'a'.*sums to 1\.25"),
        (BIF.replace("default 0, 0, 1;", ""), "'b'.*missing"),
        (BIF.replace("(yes)", "(maybe)"), "maybe"),
        (BIF.replace("| a", "| c"), "'c' is used but not declared"),
        (BIF.replace("( a ) { table", "( a | b ) { default"), "cycle"),
        (BIF + BIF, "twice"),
        (WIDE, "cells"),
        ("/* " * 100_000, "no variable"),
        ("{" * 100_000, "line 1"),
    ],
    ids=lambda value: value[:20],
)
def test_bif_errors_name_their_cause(folder, text, cause):
    (folder / "net.bif").write_text(text)
    with pytest.raises(ValueError, match=cause):
        distmb.load(folder / "net.bif")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"cpds": {}}', "not a file that distmb saved"),
        ('{"a":' * 100_000, "damaged"),
        (JSON[:500], "damaged"),
        (JSON.replace("[0.6, 0.4]", "[0.6, 0.6]"), "'sky'.*sum to 1"),
        (JSON.replace('["swim", "heat", "wet"]', '["sky", "heat", "wet"]'), "cycle"),
    ],
    ids=lambda value: value[:20],
)
def test_json_errors_name_their_cause(folder, text, cause):
    (folder / "net.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        distmb.load(folder / "net.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "edges.csv"), ("a,b\n1,2", "source"), ("source,target,directed\na,b,perhaps", "perhaps")],
)
def test_edge_list_errors_name_their_cause(folder, text, cause):
    (folder / "edges.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_edges(folder / "edges.csv")
