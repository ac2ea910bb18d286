"""`time=` and `lags=`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import pairs

import distmb
from distmb.front.cli import run

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


TRUE = {("x", "x", 1), ("y", "y", 1), ("x", "y", 2), ("y", "x", 1), ("y", "z", 0)}


def series(rng, rows=1500):
    x, y, z = rng.normal(size=(3, rows))
    for t in range(2, rows):
        x[t] += 0.6 * x[t - 1] - 0.3 * y[t - 1]
        y[t] += 0.5 * y[t - 1] + 0.5 * x[t - 2]
    return pd.DataFrame({"x": x, "y": y, "z": z + y})


def lagged(net):
    return set(net.edges[["source", "target", "lag"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def model():
    frame = series(np.random.default_rng(1), 3000)
    return distmb.learn(frame, time=True, lags=3).fit(frame)


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb"])
def test_lags_loops_and_feedback_are_found(rng, algorithm):
    net = distmb.learn(series(rng), time=True, lags=3, algorithm=algorithm)
    assert lagged(net) == TRUE
    assert list(net.dag.edges) == [("y", "z")]
    assert net.edges.directed.all()


@pytest.mark.parametrize("step", ["D", "MS", "B"])
def test_unsorted_rows_with_gaps_and_blanks(rng, step):
    frame = series(rng, 2500).mask(rng.random((2500, 3)) < 0.03)
    frame["when"] = pd.date_range("1800-01-01", periods=2500, freq=step)
    net = distmb.learn(frame.sample(frac=0.93, random_state=0), time="when", lags=2)
    assert lagged(net) == TRUE
    assert net.nodes == ["x", "y", "z"]


@pytest.mark.parametrize("divide", ["gap", "group"])
def test_no_lag_reaches_across_a_gap_or_a_group(rng, divide):
    frame, row = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["x", "y"]), np.arange(1200)
    frame.loc[row % 4 == 0, "y"] = frame.x.shift(fill_value=0)[row % 4 == 0]
    assert lagged(distmb.learn(frame, time=True, lags=1)) == {("x", "y", 1)}
    if divide == "gap":
        assert distmb.learn(frame.assign(t=row + row // 4 * 5), time="t", lags=1).edges.empty
    else:
        assert distmb.learn(frame.assign(g=row // 4), groups="g", time=True, lags=1).edges.empty


def test_several_series_at_levels_of_their_own(rng):
    parts = [
        (series(rng, 200) + 3 * rng.normal(size=3)).assign(unit=u, t=range(200)) for u in range(12)
    ]
    frame = pd.concat(parts).sample(frac=1, random_state=0)
    found = lagged(distmb.learn(frame, time="t", groups="unit", lags=2))
    assert found >= TRUE
    assert {frozenset(edge[:2]) for edge in found - TRUE} <= pairs("x", "y", "z", "x y", "y z")


def test_labels_have_lags_too(rng):
    a = rng.integers(0, 3, 1500)
    b = np.where(rng.random(1500) < 0.7, np.roll(a, 2), rng.integers(0, 3, 1500))
    frame = pd.DataFrame({"a": np.array(list("pqr"))[a], "b": np.array(list("pqr"))[b]})
    net = distmb.learn(frame, lags=3)
    assert lagged(net) == {("a", "b", 2)}
    assert net.fit(frame).forecast(frame).b.item() == frame.a.iloc[-2]
    scores = distmb.cross_validate(frame, "b", lags=3, folds=4)
    assert list(scores.rows) == [300] * 4
    assert scores.accuracy.mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (lambda rng: rng.exponential(size=200).cumsum(), "uneven"),
        (lambda rng: np.arange(200) // 2, "groups="),
        (lambda rng: np.append(np.arange(199), np.nan), "every row"),
        (lambda rng: ["soon"] * 200, "'soon'"),
    ],
)
def test_times_that_give_no_steps_are_refused_by_name(rng, times, cause):
    with pytest.raises(ValueError, match=cause):
        distmb.learn(series(rng, 200).assign(t=times(rng)), time="t", lags=1)


def test_a_model_predicts_from_the_rows_before(model, rng):
    frame = series(rng, 300)
    x, y = frame.x.to_numpy(), frame.y.to_numpy()
    next_y = 0.5 * y[-1] + 0.5 * x[-2]
    expected = [0.6 * x[-1] - 0.3 * y[-1], next_y, next_y]
    np.testing.assert_allclose(model.forecast(frame).iloc[0], expected, atol=0.15)
    assert model.predict(frame.reindex(range(301)), "y").iloc[-1] == pytest.approx(next_y, abs=0.15)
    assert model.log_likelihood(frame)[2:].mean() == pytest.approx(
        3 * -stats.norm.entropy(), abs=0.2
    )
    assert list(model.explain(frame)) == ["x", "y", "z"]


def test_a_sampled_series_has_the_same_lags_and_no_seams(model):
    drawn = model.sample(3000, seed=1)
    assert lagged(distmb.learn(drawn, lags=3)) == TRUE
    at_seams = (drawn.y - 0.5 * drawn.y.shift(1) - 0.5 * drawn.x.shift(2))[256::256]
    assert at_seams.abs().max() < 3.5
    assert model.sample(2000, seed=1, do={"x": 4}).y.mean() == pytest.approx(4, abs=0.4)


def test_a_model_with_lags_is_saved_whole(model, rng, tmp_path):
    model.save(tmp_path / "m.json")
    loaded, frame = distmb.load(tmp_path / "m.json"), series(rng, 20)
    pd.testing.assert_frame_equal(loaded.edges, model.edges)
    pd.testing.assert_frame_equal(loaded.forecast(frame), model.forecast(frame))
    for name in "m.html", "m.svg", "m.graphml", "m.csv":
        model.save(tmp_path / name)
    with pytest.raises(ValueError, match="lags"):
        model.save(tmp_path / "m.bif")


def test_knowledge_leaves_a_column_its_own_past(rng):
    knowledge = distmb.Knowledge(roots=["x"], forbidden=[("y", "z")], max_parents=2)
    net = distmb.learn(series(rng), lags=2, knowledge=knowledge)
    assert {edge for edge in lagged(net) if edge[1] == "x"} == {("x", "x", 1)}
    assert not [edge for edge in lagged(net) if edge[:2] == ("y", "z")]
    assert net.edges.target.value_counts().max() <= 2


def test_lags_through_the_blanket_the_bootstrap_and_the_command_line(rng, tmp_path, capsys):
    frame = series(rng).assign(t=range(1500), noise=rng.normal(size=1500))
    assert distmb.blanket(frame, "x", time="t", lags=2).members == ["y"]
    assert lagged(distmb.learn(frame, time="t", lags=2, bootstrap=4)) == TRUE
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    assert (
        run(["learn", str(path), "--time", "t", "--lags", "2", "-o", str(tmp_path / "m.json")]) == 0
    )
    assert lagged(distmb.load(tmp_path / "m.json")) == TRUE


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
def test_months_follow_each_other_across_years(rng, form):
    frame = series(rng, 600)
    dated = frame.assign(t=pd.date_range("1970-01-01", periods=600, freq="MS").strftime(form))
    model = distmb.learn(dated, time="t", lags=2).fit(dated)
    assert set(model.edges["rows"]) == {598}
    np.testing.assert_allclose(model.forecast(dated[-3:]), model.forecast(frame))


def test_new_rows_are_read_in_the_step_that_was_learned(rng, tmp_path):
    frame = series(rng).assign(t=range(0, 15000, 10))
    distmb.learn(frame, time="t", lags=2).fit(frame).save(tmp_path / "m.json")
    model = distmb.load(tmp_path / "m.json")
    for rows in frame[:20:2], frame.iloc[[0, 3, 5, 12]]:
        alone = [model.predict(rows.loc[[row]], "y").item() for row in rows.index]
        with pytest.warns(UserWarning, match="no row follows another"):
            np.testing.assert_allclose(model.predict(rows, "y"), alone)
    with pytest.raises(ValueError, match="at least one row"):
        model.forecast(frame[:0])


def test_what_is_constant_in_a_group_stays_so_in_forecasts_and_samples(rng):
    panel = pd.concat(
        [series(rng, 30).assign(unit=f"u{i:02}", kind="ab"[i % 2], size=i / 3) for i in range(20)],
        ignore_index=True,
    )
    model = distmb.learn(panel, groups="unit", lags=2).fit(panel)
    panel.loc[29::30, "kind"] = None
    following = model.forecast(panel)
    assert following["kind"].tolist() == ["a", "b"] * 10
    np.testing.assert_allclose(following["size"], np.arange(20) / 3)
    assert model.sample(50, seed=1)[["kind", "size"]].nunique().tolist() == [1, 1]


def test_compare_leaves_lagged_edges_out(model, tmp_path, capsys):
    for name in "m.json", "m.csv":
        model.save(tmp_path / name)
    (tmp_path / "t.csv").write_text("source,target\ny,z\n")
    for name in "m.json", "m.csv":
        assert run(["compare", str(tmp_path / name), str(tmp_path / "t.csv")]) == 0
        out, err = capsys.readouterr()
        assert out.splitlines()[1].startswith("0,")
        assert "4 edges with a lag left out" in err


def test_whole_sample_weights_do_not_repeat_moments(rng):
    frame = series(rng).assign(t=range(1500))
    selector = distmb.MarkovBlanketSelector(time="t", lags=2)
    selector.fit(frame.drop(columns="z"), frame.z, sample_weight=rng.integers(1, 4, 1500))
    assert selector.blanket_.members == ["y"]
