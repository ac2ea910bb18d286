"""The grid, count matrices and copies."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata

import distmb
from distmb.data.copies import find_copies
from distmb.data.encode import encode
from distmb.data.grid import normal_scores, values_of
from distmb.data.table import MISSING


def test_normal_scores_match_scipy(rng):
    tied = np.where(rng.random(300) < 0.1, np.nan, rng.poisson(2, 300))
    for values in tied, rng.normal(size=300):
        ranks = rankdata(values, nan_policy="omit")
        expected = norm.ppf((ranks - 0.5) / np.isfinite(values).sum())
        np.testing.assert_allclose(normal_scores(values), expected, atol=1e-5)


def test_only_wild_columns_are_warped_and_their_values_come_back(rng):
    x = rng.normal(size=1000)
    flat = rng.random(1000)
    frame = pd.DataFrame(
        {
            "a": x,
            "b": flat * 1e308,
            "cube": x**3,
            "exp": np.exp(x / 5),
            "typo": np.append(x[1:], 1e12),
        }
    )
    table = encode(frame).table
    assert [scale.is_warped for scale in table.scales] == [0, 0, 1, 1, 1]
    assert np.corrcoef(table.codes[1], flat)[0, 1] > 1 - 1e-8
    assert np.corrcoef(table.codes[2], table.codes[3])[0, 1] > 0.995
    np.testing.assert_allclose(values_of(table, 3), frame["exp"], rtol=1e-4)
    assert np.corrcoef(table.codes[4, :-1], x[1:])[0, 1] > 0.99


def genes(rng, cells=1000, depth_sd=0.7, mean=0.2):
    """200 genes, about 80% zeros; only the first two depend on each other."""
    depth = rng.lognormal(0, depth_sd, (cells, 1))
    rates = depth / depth.mean() * rng.lognormal(np.log(mean), 0.8, 200)
    rates[:, :2] = depth * rng.lognormal(-1, 1, (cells, 1))
    return pd.DataFrame(rng.poisson(rates), columns=[f"g{i:03}" for i in range(200)])


@pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")
@pytest.mark.parametrize(("depth_sd", "mean"), [(0, 0.2), (0.3, 0.2), (1, 0.2), (0.7, 0.03)])
def test_independent_genes_come_out_independent(rng, depth_sd, mean):
    dataset = encode(genes(rng, depth_sd=depth_sd, mean=mean))
    assert ("library size" in " ".join(dataset.remarks())) == (depth_sd > 0)
    z = np.corrcoef(dataset.table.codes) * np.sqrt(dataset.table.rows)
    real, *chance = z[np.triu_indices(len(z), 1)]
    assert real > 8
    assert np.std(chance) < 1.08
    assert list(distmb.learn(dataset).edges[["source", "target"]].stack()) == ["g000", "g001"]


def test_correction_ignores_row_order_and_keeps_blanks(rng):
    frame = genes(rng, 400).mask(rng.random((400, 200)) < 0.05)
    order = rng.permutation(400)
    codes = encode(frame).table.codes
    assert np.array_equal(encode(frame.iloc[order]).table.codes, codes[:, order])
    assert np.array_equal(codes == MISSING, frame.isna().T)


@pytest.mark.parametrize("columns", [5, 60])
def test_a_chain_of_counts_is_not_corrected(rng, columns):
    chain = [rng.poisson(4, 2000)]
    for _ in range(columns - 1):
        chain.append(rng.binomial(chain[-1], 0.6) + rng.poisson(1.6, 2000))
    assert "library size" not in " ".join(encode(np.transpose(chain)).remarks())


def test_copies_are_found_up_to_labels_and_units(rng):
    x, code = rng.normal(size=700), rng.integers(0, 3, 700)
    last = np.arange(700) == 699
    frame = pd.DataFrame(
        {
            "x": x,
            "x halved": [float(f"{value:.6g}") for value in 3 - 0.5 * x],
            "x noisy": x + rng.normal(0, 0.01, 700),
            "x with a blank": np.where(abs(x) == abs(x).min(), np.nan, x),
            "skewed": np.exp(2 * x),
            "skewed, negated": -np.exp(2 * x),
            "code": code,
            "code renamed": np.array(["z", "x", "y"])[code],
            "code but one": np.where(last, (code + 1) % 3, code),
            "code merged": code > 0,
            "level blanked": np.where(code == 0, np.nan, code),
            "other level blanked": np.where(code == 1, np.nan, code),
        }
    )
    table = encode(frame).table
    assert [[table.names[v] for v in group] for group in find_copies(table)] == [
        ["code", "code renamed"],
        ["skewed", "skewed, negated"],
        ["x", "x halved"],
    ]


def test_copies_agree_with_comparing_every_pair(rng):
    cells = rng.normal(size=(40, 150))[:, rng.integers(0, 150, 300)] * rng.normal(size=300)
    table = encode(cells + rng.normal(size=300)).table
    alike = abs(np.corrcoef(table.codes)) > 1 - 1e-6
    expected = {tuple(np.flatnonzero(row)) for row in alike if row.sum() > 1}
    assert set(map(tuple, find_copies(table))) == expected


def test_counts_are_a_series_only_in_the_order_that_the_user_gives(rng):
    load = np.convolve(rng.normal(size=1004), np.ones(5) / 3, "valid")
    metrics = pd.DataFrame(rng.poisson(np.exp(2 + load)[:, None], (1000, 12)))

    def is_corrected(frame, **options):
        return "library size" in " ".join(encode(frame, **options).remarks())

    assert not is_corrected(metrics)
    assert is_corrected(metrics, time=False)
    assert not is_corrected(metrics.assign(t=range(1000)).sample(frac=1, random_state=0), time="t")
