"""`distmb.blanket` and its command, and whole networks from blankets, on data."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import graph, obeys, random_dag, sample, true_blanket, true_cpdag, true_neighbours
from scipy.stats import chi2_contingency

import distmb
from distmb.data.encode import encode
from distmb.data.messages import DataWarning
from distmb.front.cli import run
from distmb.learners.catalog import BLANKETS, NEED_THE_ROWS
from distmb.local import neighbourhood

DAG = graph("AT BT TC SC CD EA FS")
NEIGHBOURS_ONLY = {"mmpc", "hiton-pc", "si-hiton-pc", "hpc"}
DISCRETE_ONLY = {"dmb", "rpdmb"}
SURVEY = [name for name in BLANKETS if name != "hybrid"]

every_algorithm = pytest.mark.parametrize("algorithm", BLANKETS)


def options(algorithm):
    own = {"n_keep": 4} if algorithm == "koller-sahami" else {}
    return {"algorithm": algorithm, "threads": 1, **own}


@pytest.fixture(scope="module")
def frame():
    return sample(DAG, 3000, seed=1)


@pytest.fixture(scope="module")
def tables(frame):
    kinds = {kind: sample(DAG, 3000, 1, kind) for kind in ("continuous", "mixed")}
    blanks = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    return {k: encode(t) for k, t in {"categorical": frame, **kinds, "blanks": blanks}.items()}


@pytest.fixture(scope="module")
def noisy():
    """Too few rows, with blanks: the tests contradict each other."""
    rng = np.random.default_rng(3)
    rows = sample(random_dag(rng, 10, 0.5), 150)
    return rows.mask(rng.random(rows.shape) < 0.1)


@every_algorithm
def test_finds_the_blanket_in_every_kind_of_table(algorithm, tables):
    truth = (true_neighbours if algorithm in NEIGHBOURS_ONLY else true_blanket)(DAG, "T")
    for kind, table in tables.items():
        if algorithm in DISCRETE_ONLY and kind in ("continuous", "mixed"):
            with pytest.raises(ValueError, match="only for discrete data"):
                distmb.blanket(table, "T", algorithm=algorithm)
            continue
        found = distmb.blanket(table, "T", **options(algorithm))
        if algorithm == "koller-sahami":  # Its approximate blankets can miss a spouse.
            assert set(found.members) > set("ABC") and len(found.members) == 4
        else:
            assert set(found.members) == truth, kind
        assert (found.table["strength"] > 0).all()
        assert found.stats.tests + found.stats.scores > 0


@pytest.mark.parametrize("algorithm", ["hybrid", "ipc-mb", "mmmb", "mbor", "dmb", "rpdmb"])
def test_roles(algorithm, frame):
    found = distmb.blanket(frame, "T", algorithm=algorithm)
    assert (found.parents, found.children, found.spouses) == (["A", "B"], ["C"], ["S"])
    assert found.table["via"].tolist() == [(), (), (), ("C",)]
    assert distmb.blanket(frame, "E", algorithm=algorithm).neighbours == ["A"]


@pytest.mark.parametrize("algorithm", sorted(DISCRETE_ONLY))
def test_the_climbers_options(algorithm, frame):
    assert set(distmb.blanket(frame, "T", algorithm=algorithm, score="MIT").members) == set("ABCS")
    raw = distmb.blanket(frame, "T", algorithm=algorithm, refine=False)
    assert set(raw.members) > set("ABCS")


@pytest.mark.parametrize("algorithm", SURVEY)
def test_whole_networks(algorithm, tables):
    network = distmb.learn(tables["categorical"], **options(algorithm))
    assert set(network.cpdag.edges) == true_cpdag(DAG)
    assert (network.edges["strength"] > 0).all()


@every_algorithm
def test_an_answer_depends_on_no_other_target_thread_or_order(algorithm, noisy):
    settings = options(algorithm) | {"alpha": 0.3}
    together = distmb.blanket(noisy, **settings)
    shuffled = encode(noisy.iloc[::-1, ::-1])
    threaded = distmb.blanket(shuffled, **settings | {"threads": 3})
    assert list(together) == list(noisy)
    for name in noisy:
        pd.testing.assert_frame_equal(threaded[name].table, together[name].table)
        assert threaded[name].stats.tests == together[name].stats.tests
    for name in noisy.columns[::3]:
        alone = distmb.blanket(shuffled, name, **settings)
        pd.testing.assert_frame_equal(alone.table, together[name].table)


@pytest.mark.parametrize("algorithm", sorted(set(SURVEY) - NEED_THE_ROWS))
@pytest.mark.filterwarnings("ignore:.*too few rows")
def test_ends_when_the_tests_answer_at_random(algorithm, frame):
    rng = np.random.default_rng(1)

    def erratic(*_):
        return rng.choice([1e-9, 1e-4, 0.5, np.nan], p=[0.4, 0.25, 0.3, 0.05])

    network = distmb.learn(frame[:50], test=erratic, **options(algorithm))
    assert nx.is_directed_acyclic_graph(network.dag)
    assert "T" not in distmb.blanket(frame[:50], "T", test=erratic, **options(algorithm)).members


@pytest.fixture(scope="module")
def noise():
    return encode(pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (400, 60))))


@pytest.mark.parametrize("algorithm", [name for name in BLANKETS if name != "koller-sahami"])
def test_noise_yields_next_to_nothing(algorithm, noise):
    blankets = distmb.blanket(noise, range(20), **options(algorithm))
    assert sum(len(found.members) for found in blankets.values()) <= 4
    assert len(distmb.learn(noise, **options(algorithm)).edges) <= 2


@every_algorithm
def test_knowledge_holds_against_the_data(algorithm, tables):
    knowledge = distmb.Knowledge(
        required=[("F", "T"), ("T", "D")], forbidden=[("A", "T"), ("T", "A")], tiers=[["C"], ["T"]]
    )
    settings = options(algorithm) | {"knowledge": knowledge}
    found = distmb.blanket(tables["categorical"], "T", **settings)
    assert "F" in found.parents and "D" in found.children
    assert "A" not in set(found.members) - set(found.spouses)
    assert "C" not in found.children + found.neighbours
    assert found.table["strength"].notna().all()
    assert obeys(distmb.learn(tables["categorical"], **settings).dag.edges, knowledge)


@pytest.mark.parametrize("algorithm", ["hybrid", "ipc-mb", "dmb", "rpdmb"])
def test_a_last_tier_makes_a_lone_neighbour_a_parent(algorithm, frame):
    knowledge = distmb.Knowledge(tiers=[["A"], ["E"]])
    assert distmb.blanket(frame[["A", "E"]], "E", algorithm=algorithm, knowledge=knowledge).parents


@pytest.mark.parametrize("algorithm", ["hybrid", "iamb", "ipc-mb"])
def test_copies_of_a_target_are_its_neighbours(algorithm, frame):
    with pytest.warns(DataWarning, match="copies"):
        both = distmb.blanket(frame.assign(U=frame["T"]), ["U", "T", "C"], algorithm=algorithm)
    assert set(both["T"].members) == set("ABCSU") and both["T"].neighbours == ["U"]
    assert set(both["U"].members) == set("ABCST") and both["U"].neighbours == ["T"]
    assert set(both["C"].members) == set("DST")


def test_a_top_up_finds_more_inputs_of_a_rule_than_reliable_tests_can():
    rows = pd.DataFrame(np.random.default_rng(0).random((1500, 20)) < 0.15).add_prefix("x")
    inputs = rows.columns[:12]
    rows["T"] = rows[inputs].any(axis=1)
    plain, topped = (distmb.blanket(rows, "T", algorithm="iamb", top_up=on) for on in (False, True))
    assert set(plain.members) < set(topped.members) == set(inputs)
    assert topped.stats.tests > plain.stats.tests


def test_a_top_up_is_not_fooled_by_sparse_tables():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.choice(list("ab"), (600, 40))).add_prefix("x").assign(y=rng.random(600))
    knowledge = distmb.Knowledge(required=[(f"x{i}", "x39") for i in range(8)])
    found = distmb.blanket(rows, ["x39", "y"], algorithm="iamb", knowledge=knowledge, top_up=True)
    assert found["x39"].members == found["x39"].parents and found["y"].members == []


def test_near_copies_do_not_hide_each_other():
    rows = sample(graph("XT"), 2000)
    rows["W"] = rows["X"].mask(rows.index < 4, "low")
    assert set(distmb.blanket(rows, "T", algorithm="mmmb").members) in ({"X"}, {"W"})


@pytest.mark.parametrize("algorithm", ["mmmb", "hiton-mb", "ipc-mb", "mbor", "dmb"])
def test_a_hub_keeps_its_children(algorithm):
    rows = sample(nx.DiGraph(("hub", f"c{i}") for i in range(100)), 4000)
    assert len(distmb.blanket(rows, "hub", algorithm=algorithm).members) == 100


def test_separators_that_are_not_on_record_are_found_again(monkeypatch):
    monkeypatch.setattr(neighbourhood, "MOST_SEPARATORS", 0)
    found = distmb.blanket(distmb.Oracle(graph("UT US TC SC")), "T", algorithm="ipc-mb")
    assert found.spouses == ["S"]


@pytest.mark.parametrize("algorithm", ["iamb", "iamb-fdr", "hiton-mb", "mbor"])
def test_scans_that_are_split_over_the_cores_change_nothing(algorithm, tables, monkeypatch):
    whole = distmb.blanket(tables["blanks"], "T", algorithm=algorithm)
    for module in "scan", "blankets.search":
        monkeypatch.setattr(f"distmb.learners.{module}.COLUMNS_A_TASK", 2)
    split = distmb.blanket(tables["blanks"], "T", algorithm=algorithm, threads=2)
    assert split.stats.phases["scan"]["tasks"] > 2
    assert split.table.equals(whole.table) and split.stats.tests == whole.stats.tests


def test_workers_give_the_same_answers(noisy):
    from distributed import Client

    # Every task and its arguments must survive pickling.
    with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as c:
        for algorithm in "kiamb", "pcmb", "mbor", "ra-mmmb", "rpdmb":
            here = distmb.blanket(noisy, algorithm=algorithm, threads=1)
            there = distmb.blanket(noisy, algorithm=algorithm, client=c)
            assert all(there[name].table.equals(here[name].table) for name in noisy)
            assert there["v0"].stats.tests == here["v0"].stats.tests
        here = distmb.learn(noisy, algorithm="iamb", threads=1)
        assert distmb.learn(noisy, algorithm="iamb", client=c).edges.equals(here.edges)


@every_algorithm
def test_a_time_limit_gives_a_partial_result(algorithm, tables):
    settings = options(algorithm) | {"time_limit": 0}
    with pytest.warns(DataWarning, match="time limit"):
        assert distmb.blanket(tables["categorical"], "T", **settings).stats.partial
    with pytest.warns(DataWarning, match="time limit"):
        assert distmb.learn(tables["categorical"], **settings).stats.partial


def test_a_checkpoint_resumes_the_same_targets_only(frame, tmp_path):
    settings = {"algorithm": "pcmb", "checkpoint": tmp_path}
    first, again = (distmb.blanket(frame, "T", **settings) for _ in range(2))
    assert again.table.equals(first.table) and again.stats.tests == first.stats.tests
    assert again.stats.phases["neighbours"]["tasks"] == 0
    with pytest.raises(ValueError, match="another run"):
        distmb.blanket(frame, "C", **settings)


def test_bootstrap_takes_any_algorithm(frame):
    edges = distmb.learn(frame, algorithm="iamb", bootstrap=3).edges
    sure = edges[edges["confidence"] == 1]
    assert {*map(frozenset, sure[["source", "target"]].to_numpy())} == {*map(frozenset, DAG.edges)}


def test_a_users_own_test():
    def pearson(rows, x, y, given):
        return np.nan if given else chi2_contingency(pd.crosstab(rows[x], rows[y])).pvalue

    rows = sample(graph("AT BC"), 300)
    assert distmb.blanket(rows, "T", test=pearson).neighbours == ["A"]


def test_max_condition_size_limits_the_growth(frame):
    assert len(distmb.blanket(frame, "T", algorithm="iamb", max_condition_size=1).members) == 2


def test_a_column_that_shares_no_rows_with_the_target_is_reported(frame):
    rows = frame.assign(A=frame["A"][:1500], T=frame["T"][1500:])
    with pytest.warns(DataWarning, match="too few rows"):
        assert distmb.blanket(rows, "T", algorithm="mmmb").stats.untestable == (("A", "T"),)


@every_algorithm
def test_tiny_tables(algorithm, frame):
    assert distmb.blanket(frame[["T"]], "T", **options(algorithm)).members == []
    assert distmb.blanket(frame[["A", "T"]], "T", **options(algorithm)).members == ["A"]
    assert distmb.blanket(frame[["A", "T", "C"]][:10], **options(algorithm)).keys() == set("ATC")


def test_no_targets_give_no_blankets(frame):
    assert distmb.blanket(frame, []) == {}


def test_an_empty_blanket_can_be_saved(frame, tmp_path):
    distmb.blanket(frame[["A", "F"]], "A", algorithm="iamb").save(tmp_path / "b.json")
    assert distmb.load(tmp_path / "b.json").members == []


@pytest.mark.filterwarnings("ignore:set aside")
@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("t", {}, "unknown target 't'; did you mean 'T'"),
        (["T", "same"], {}, "'same' is set aside.*constant"),
        ("T", {"algorithm": "ipcmb"}, "did you mean 'ipc-mb'"),
        ("T", {"algorithm": "koller-sahami"}, "needs the option n_keep"),
        ("T", {"algorithm": "koller-sahami", "n_keep": None}, "n_keep must be"),
        ("T", {"algorithm": "kiamb", "k": 2}, "k must be from 0 to 1"),
        ("T", {"algorithm": "fbed", "k": 0.5}, "k must be a whole number"),
        ("T", {"algorithm": "mmmb", "symmetry": "no"}, "True or False"),
        ("T", {"algorithm": "pcmb", "symmetry": False}, "unknown option 'symmetry'"),
        ("T", {"algorithm": "dmb", "score": "bic"}, "'bdeu' or 'mit'"),
        ("T", {"algorithm": "dmb", "test": max}, "needs a table and the built-in tests"),
        ("T", {"thread": 2}, "did you mean 'threads'"),
        ("T", {"alpha": 5}, "between 0 and 1"),
    ],
)
def test_bad_input_names_the_culprit(frame, target, settings, message):
    with pytest.raises(ValueError, match=message):
        distmb.blanket(frame.assign(same=1), target, **settings)


@pytest.fixture
def command(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("rows.csv", index=False)
    return lambda words: run(["blanket", "rows.csv", "--algorithm", "ipc-mb", *words.split()])


@pytest.mark.parametrize("words", ["--target E --target D", "--target E D"])
def test_the_command_prints_csv(command, words, capsys):
    assert command(words) == 0
    assert capsys.readouterr().out == "target,variable,role\nE,A,neighbour\nD,C,neighbour\n"


def test_the_command_takes_every_column_by_default(command, capsys):
    assert command("") == 0
    assert set(pd.read_csv(io.StringIO(capsys.readouterr().out))["target"]) == set(DAG)


def test_the_command_writes_files(command, capsys):
    assert command("--target T -o one.json -o one.csv") == command("--target T E -o two.csv") == 0
    assert distmb.load("one.json").spouses == ["S"]
    assert pd.read_csv("two.csv")[:4].equals(pd.read_csv("one.csv"))
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("words", ["--target T E -o two.json", "T", "--target T -o rows.csv"])
def test_the_command_refuses(command, words, capsys):
    assert command(words) == 2
    assert capsys.readouterr().err.startswith("error: ")
