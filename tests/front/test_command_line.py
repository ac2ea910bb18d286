"""The frame of the command line, and the commands learn, compare and demo."""

import io
import os
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import distmb
from distmb.front import cli
from distmb.model.example import qoe_model
from distmb.runtime.errors import TaskError

PROGRAM = [sys.executable, "-m", "distmb"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a folder that holds d.csv; give its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    qoe_model().sample(3000, seed=1).to_csv("d.csv", index=False)

    def command(line, *more):
        with warnings.catch_warnings(action="default"):
            code = cli.run([*line.split(), *more])
        return code, *capsys.readouterr()

    return command


@pytest.fixture
def options(monkeypatch):
    """The keywords that reach `distmb.learn`."""
    seen, learn = {}, distmb.learn
    monkeypatch.setattr(distmb, "learn", lambda data, **given: seen.update(given) or learn(data))
    monkeypatch.setattr("distmb.front.checks.check_learning", lambda **given: None)
    return seen


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_learn_prints_the_edges_of_the_python_interface(run):
    code, out, err = run("learn d.csv")
    assert code == 0
    pd.testing.assert_frame_equal(table(out), distmb.learn("d.csv").edges)
    assert "3,000 rows, 10 columns" in err
    assert f"hybrid: {len(table(out))} edges" in err


def test_options_become_keywords(run, options):
    run(
        "learn d.csv --algorithm ibn-mb --alpha 0.02 --seed 0 --threads 1 --no-progress "
        "--bootstrap 3 --time-limit 9 --missing -99 --scheduler there "
        "--set budget=inf --set max-condition-size=2 --set symmetry=and --set strict=False"
    )
    search = {"algorithm": "ibn-mb", "alpha": 0.02, "seed": 0, "bootstrap": 3, "missing": ["-99"]}
    running = {"threads": 1, "progress": False, "time_limit": 9, "client": "there"}
    own = {"budget": float("inf"), "max_condition_size": 2, "symmetry": "and", "strict": False}
    assert options == search | running | own


def test_types_are_given_for_all_and_by_name(run):
    pd.read_csv("d.csv").rename(columns={"Device": "a=b"}).to_csv("e.csv", index=False)
    run("learn e.csv -o n.json --types categorical --types a=b=ignored --types QoE=continuous")
    kinds = {column.name: column.kind for column in distmb.load("n.json").columns}
    assert (kinds["a=b"], kinds["QoE"], kinds["Content"]) == (
        "ignored",
        "continuous",
        "categorical",
    )


def test_every_output_is_written_and_json_and_bif_are_fitted(run, tmp_path):
    names = [f"n.{end}" for end in ("json", "bif", "csv", "graphml", "dot", "svg", "png", "html")]
    code, out, _ = run("learn d.csv", *(f"-o{name}" for name in names))
    assert (code, out) == (0, "")
    assert all((tmp_path / name).stat().st_size for name in names)
    expected = distmb.learn("d.csv").fit("d.csv").predict_proba("d.csv", "QoE").to_numpy()
    for name in names[:2]:
        assert distmb.load(name).predict_proba("d.csv", "QoE").to_numpy() == pytest.approx(expected)


def test_fitting_reads_the_file_as_the_search_does(run):
    frame = pd.read_csv("d.csv")[:300].assign(QoE=lambda d: d["QoE"] + d.index / 300)
    frame.loc[::7, "QoE"] = -99
    frame.rename("r{}".format).T.map(lambda c: str(c).replace(".", ",")).to_csv("e.csv", sep=";")
    line = "learn e.csv --transpose --decimal , --missing -99"
    _, out, err = run(line)
    assert run(line, "-o", "n.json")[2].splitlines()[:2] == err.splitlines()[:2]
    model = distmb.load("n.json")
    pd.testing.assert_frame_equal(model.edges, table(out))
    assert model.sample(500, seed=1)["QoE"].mean() == pytest.approx(3.5, abs=0.5)


def test_bootstrap_adds_confidence(run):
    assert table(run("learn d.csv --bootstrap 3")[1])["confidence"].between(0.5, 1).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn absent.csv", "absent.csv"),
        ("learn d.csv -o n.docx", "must end in"),
        ("learn d.csv -o absent/n.csv", "no folder"),
        ("learn d.csv -o ./d.csv", "also an input"),
        ("learn d.csv -o link.csv", "also an input"),
        ("learn d.csv -o n.bif --types QoE=continuous", "'QoE'"),
        ("learn d.csv --set budget", "NAME=VALUE"),
        ("learn d.csv --set threads=2", "not threads"),
        ("learn d.csv --threads 0", "--threads"),
        ("learn d.csv --[bold]x", "--[bold]x"),
        ("learn", "DATA"),
        ("lern d.csv", "'learn'"),
    ],
)
def test_bad_input_exits_2_before_any_search(run, options, tmp_path, line, message):
    (tmp_path / "link.csv").symlink_to("d.csv")
    before = (tmp_path / "d.csv").read_bytes()
    code, out, err = run(line)
    assert (code, out, options) == (2, "", {})
    assert err.splitlines()[-1].startswith("error: ")
    assert message in err
    assert (tmp_path / "d.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("error", "expected"),
    [(ValueError("no"), 2), (TaskError("no"), 1), (MemoryError(), 1), (KeyboardInterrupt(), 130)],
)
def test_a_failure_has_its_exit_code_and_keeps_the_old_output(
    run, monkeypatch, tmp_path, error, expected
):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(distmb, "learn", fail)
    (tmp_path / "n.csv").write_text("old")
    assert run("learn d.csv -o n.csv")[0] == expected
    assert (tmp_path / "n.csv").read_text() == "old"


def test_a_warning_is_one_plain_line(run):
    pd.read_csv("d.csv").assign(**{"[red]\x1b[2J\nx": 1}).to_parquet("e.parquet")
    (line,) = (line for line in run("learn e.parquet")[2].splitlines() if "[red]" in line)
    assert line.startswith("warning: ")
    assert "[red]\\x1b[2J\\nx" in line


def test_a_terminal_is_sent_no_escapes_but_a_pipe_gets_the_true_names(tmp_path):
    qoe_model().sample(20, seed=1).rename(columns={"QoE": "é\x1b[2J"}).to_parquet(tmp_path / "e.pq")
    distmb.learn(tmp_path / "e.pq").fit(tmp_path / "e.pq").save(tmp_path / "n.json")
    command = [*PROGRAM, "sample", tmp_path / "n.json", "--rows", "1"]
    piped = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "é\x1b[2J" in piped.decode()
    screen, terminal = pytest.importorskip("pty").openpty()
    subprocess.run(command, stdout=terminal, check=True)
    assert "é\\x1b[2J" in os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("rows", ["1", "50000"])
def test_a_closed_pipe_is_quiet(rows):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PROGRAM, "sample", "qoe", "--rows", rows]
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.fixture
def compare(run, tmp_path):
    """Compare two edge lists, each written as "a,b b,c"."""

    def lists(learned, true, header="source,target"):
        (tmp_path / "l.csv").write_text("\n".join([header, *learned.split(), ""]))
        (tmp_path / "t.csv").write_text("\n".join(["from,to", *true.split(), ""]))
        return run("compare l.csv t.csv")

    return lists


@pytest.mark.parametrize(
    ("learned", "true", "expected"),
    [
        ("c,b b,a", "a,b b,c", [0, 0, 0, 0, 1, 1, 1]),
        ("a,b c,b", "a,b b,c", [2, 0, 0, 2, 1, 1, 1]),
        ("a,b c,d", "a,b b,c b,d", [3, 1, 2, 0, 0.5, 0.3333, 0.4]),
        ("", "a,b", [1, 0, 1, 0, 1, 0, 0]),
    ],
)
def test_compare_counts_errors_between_equivalence_classes(compare, learned, true, expected):
    result = table(compare(learned, true)[1])
    assert list(result) == ["shd", "extra", "missing", "misdirected", "precision", "recall", "f1"]
    assert result.iloc[0].tolist() == expected


def test_compare_takes_an_open_edge_for_no_arrow(compare):
    out = compare("a,b,false c,b,false", "a,b b,c", "source,target,directed")[1]
    assert table(out)["shd"].item() == 0


def test_compare_names_what_would_make_its_counts_meaningless(compare):
    assert compare("a,B", "a,b")[::2] == (
        2,
        "error: LEARNED has 'B' where TRUE has 'b'; spell them alike\n",
    )
    assert "two variables" in compare("a,a", "a,b")[2]
    assert (
        compare("a,x", "a,b")[2]
        == "warning: only LEARNED names 'x'\nwarning: only TRUE names 'b'\n"
    )


def test_compare_sees_through_padding_and_composed_accents(run, tmp_path):
    (tmp_path / "l.csv").write_text("source, target\na , e\u0301\n", "utf-8")
    (tmp_path / "t.csv").write_text("source,target\na,é\n", "utf-8")
    _, out, err = run("compare l.csv t.csv")
    assert (table(out)["shd"].item(), err) == (0, "")


def test_compare_reads_every_format_on_either_side(run):
    names = ["t.csv", "t.json", "t.bif"]
    for name in names:
        qoe_model().save(name)
    for learned, true in zip(names, [*names[1:], names[0]], strict=True):
        assert table(run(f"compare {learned} {true}")[1])["shd"].item() == 0
    qoe_model().blanket("QoE").save("b.json")
    assert run("compare b.json t.csv")[0] == 2


def test_demo_does_the_whole_job_and_writes_only_when_asked(run, tmp_path):
    code, out, _ = run("demo")
    assert code == 0
    assert "synthetic" in out
    assert "0 missing, 0 extra, 0 misdirected" in out
    assert "Stalling (parent)" in out
    assert [path.name for path in tmp_path.iterdir()] == ["d.csv"]
    run("demo --rows 500 -o n.json")
    assert distmb.load("n.json").stats.rows == 500


@pytest.mark.parametrize("command", ["learn", "blanket", "crossval --target QoE"])
@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--algorithm hybird", "did you mean 'hybrid'"),
        ("--set efort=2", "did you mean 'effort'"),
        ("--alpha 5", "alpha must be"),
        ("--knowledge absent.toml", "absent.toml"),
    ],
)
def test_a_bad_option_is_refused_before_the_table_is_read(run, command, option, cause):
    code, _, err = run(f"{command} absent.csv {option}")
    assert code == 2
    assert cause in err
