import json
import pickle
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distmb import Knowledge

NAMES = list("abcde")
GOOD = 'required = [["a", "b"]]\nforbidden = [["c", "a"]]\ntiers = [["d"], ["a", "b"]]\n'

arcs = st.lists(st.permutations(NAMES).map(lambda names: tuple(names[:2])), max_size=4)


@given(arcs, arcs, st.dictionaries(st.sampled_from(NAMES), st.integers(0, 2)))
def test_knowledge_is_accepted_exactly_when_it_can_hold(required, forbidden, tier):
    tiers = [[name for name in tier if tier[name] == rank] for rank in range(3)]
    graph = nx.DiGraph(required)

    def backwards(a, b):
        return a in tier and b in tier and tier[a] > tier[b]

    if (
        set(required) & set(forbidden)
        or not nx.is_directed_acyclic_graph(graph)
        or any(backwards(*arc) for arc in nx.transitive_closure(graph).edges)
    ):
        with pytest.raises(ValueError, match="required"):
            Knowledge(required, forbidden, tiers)
        return
    constraints = pickle.loads(
        pickle.dumps(Knowledge(required, forbidden, tiers).constraints(NAMES))
    )
    allowed = constraints.allows(np.arange(5)[:, None], np.arange(5))
    for (i, a), (j, b) in product(enumerate(NAMES), repeat=2):
        assert allowed[i, j] != ((a, b) in forbidden or (b, a) in required or backwards(a, b))
    some = [4, 0, 2]
    selected = constraints.select(some).allows(np.arange(3)[:, None], np.arange(3))
    assert np.array_equal(selected, allowed[np.ix_(some, some)])


def test_no_knowledge_is_falsy():
    assert not Knowledge()
    assert not Knowledge().constraints(NAMES)
    assert Knowledge(tiers=[["a"], ["b"]]).constraints(NAMES)


def test_names_are_checked_against_the_table():
    with pytest.raises(ValueError, match="unknown column 'Agee'; did you mean 'age'"):
        Knowledge(tiers=[["Agee"]]).constraints(["age", "sex"])
    with pytest.raises(ValueError, match="'id' is set aside"):
        Knowledge(required=[("id", "age")]).constraints(["age"], ["id"])
    assert not Knowledge(forbidden=[("id", "age")]).constraints(["age"], ["id"])


def test_a_windows_file_reads_as_the_same_knowledge(tmp_path):
    (tmp_path / "k.toml").write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    expected = Knowledge([("a", "b")], [("c", "a")], [["d"], ["b", "a"]])
    assert Knowledge.read(tmp_path / "k.toml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('require = [["a", "b"]]', "did you mean 'required'"),
        ('required = ["ab", "cd"]', "must look like"),
        ('required = [["a", "b", "c"]]', "a parent and a child"),
        ('[[required]]\nfrom = "a"\nto = "b"', "must look like"),
        ('[tiers]\nearly = ["a"]', "must look like"),
        ('tiers = [["a"], ["a"]]', "'a' is in tiers 1 and 2"),
        ('required = [["a", "b"], ["b", "a"]]', "cycle: .*'a' -> 'b'"),
        ("required = a -> b", "not valid TOML"),
        ("tiers = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "k.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        Knowledge.read(tmp_path / "k.toml")


values = st.recursive(
    st.sampled_from([*NAMES, "", 1, 2.5, True]), lambda v: st.lists(v, max_size=3)
)
misshapen = st.dictionaries(st.sampled_from(["required", "forbidden", "tiers"]), values).map(
    lambda keys: "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()).encode()
)
damaged = st.builds(
    lambda at, cut, junk: GOOD.encode()[:at] + junk + GOOD.encode()[at + cut :],
    st.integers(0, len(GOOD)),
    st.integers(0, 5),
    st.binary(max_size=3),
)


@pytest.mark.parametrize("files", [misshapen, damaged], ids=["misshapen", "damaged"])
@given(data=st.data())
def test_any_file_gives_knowledge_or_an_error_that_names_it(tmp_path_factory, files, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(data.draw(files))
    try:
        knowledge = Knowledge.read(path)
    except ValueError as error:
        assert "fuzzed.toml" in str(error)
    else:
        assert all(len(arc) == 2 for arc in knowledge.required + knowledge.forbidden)
