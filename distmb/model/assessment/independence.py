"""Tests of one variable against others, given a set, that assume no form for any relation.

Both sides are regressed on the given variables, and the products of their residuals should then
average zero (Shah and Peters 2020). That holds if either regression is right, whatever the noise.
Given levels are held exactly, as strata; given numbers enter by splines and their products.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.grid import is_blank, normal_quantile
from distmb.model.assessment.bases import basis_of, cells_of, pair_products, quantiles
from distmb.model.assessment.sample import Sample, less_means, sums_by
from distmb.parameters.families import row_key
from distmb.stats import chi_square

_MOST_FEATURES = 12  # of one side of a test
_FEW_FEATURES = 6  # of the other, where the first has products
_NUMBER_FEATURES = 3  # its normal scores and two curves; its values come on top
_CASES_A_TERM = 10
_MOST_TERMS = 200
_DETERMINED = 1e-4  # the share of a feature's variance, below which nothing is left of it
_MISFIT = 1e-4  # the squared correlation that splines may leave between independent residuals


class Outcome(NamedTuple):
    log_p: float
    strength: float  # the gain in log likelihood, were the residuals Gaussian


NOTHING = Outcome(0.0, 0.0)


def features_of(cases: Sample, name: str) -> np.ndarray:
    """A few bounded terms of a variable, the most telling first, and zero where it is blank."""
    values, blank = cases.values[name], is_blank(cases.values[name])
    if blank.all():
        return np.zeros((len(cases), 0))
    if cases.columns[name].kind == "categorical":
        terms = basis_of(cases, name).lines.first(_MOST_FEATURES)
        table = terms.table({name: values})
    else:
        scores = _normal_scores(values[~blank], cases.masses[~blank])
        curves = basis_of(cases, name, as_number=True).curves.first(_NUMBER_FEATURES)
        columns = [scores, curves.table({name: values[~blank]})[:, 1:]]
        if not cases.columns[name].levels:
            columns.append(_trimmed(values[~blank], cases.masses[~blank]))
        table = np.zeros((len(cases), np.column_stack(columns).shape[1]))
        table[~blank] = np.column_stack(columns)
    return np.where(blank[:, None], 0, table)


class Given:
    """A variable's residuals given some others. The cases have no blanks in any of them."""

    def __init__(self, cases: Sample, name: str, given: Sequence[str], is_within: bool) -> None:
        self.cases, self._masses, self._is_within = cases, cases.masses, is_within
        discrete = [other for other in given if cases.columns[other].levels]
        keys = [np.zeros(len(cases), int), *(cases.values[other] for other in discrete)]
        keys += [cases.groups] if is_within and cases.groups is not None else []
        self._strata = np.unique(row_key(keys), return_inverse=True)[1]
        terms, modifiers = _terms(cases, given, discrete)
        self._basis = self._orthonormal(less_means(terms, self._strata, self._masses), 1e-9)
        # Cases that have a stratum to themselves leave no residual.
        sizes = np.bincount(self._strata, cases.counts)
        spare = sizes.sum() - len(sizes) - self._basis.shape[1]
        self._unfitted = max(spare, 0) / max(sizes[sizes > 1].sum(), 1)
        self._spare = self._masses.sum() * max(spare, 0) / sizes.sum()
        self._misfit = _MISFIT * (len(discrete) < len(given))

        own = self._response(name)
        self.explained = self._explained(own)
        self.plain = self._white_residuals(own)
        self.varied = self._white_residuals(self._varied(name, modifiers))

    def screen(self, features: np.ndarray) -> np.ndarray:
        """Roughly the p-values of `test`, at much less cost, for variables by features by rows."""
        from scipy.special import chdtrc  # SciPy is slow to import.

        count, width, rows = features.shape
        weighted = features * self._masses
        flat = weighted.reshape(-1, rows)
        means = sums_by(self._strata, flat.T, np.ones(rows)).T
        means /= np.sqrt(np.bincount(self._strata, self._masses))
        fitted = np.hstack([means, flat @ self._basis]).reshape(count, width, -1)
        whole = weighted @ features.swapaxes(1, 2)
        variances, axes = np.linalg.eigh(whole - fitted @ fitted.swapaxes(1, 2))
        least = _DETERMINED * np.trace(whole, axis1=1, axis2=2)[:, None] / _MOST_FEATURES
        is_left, p_values = variances > least, np.ones(count)
        precisions = np.divide(1, variances, out=np.zeros(variances.shape), where=is_left)
        for own in self.plain, self.varied:
            moments = axes.swapaxes(1, 2) @ (flat @ own).reshape(count, width, own.shape[1])
            statistics = self._spare * ((moments**2).sum(axis=2) * precisions).sum(axis=1)
            freedom = np.maximum(is_left.sum(axis=1) * own.shape[1], 1)
            p_values = np.minimum(p_values, chdtrc(freedom, statistics))
        return p_values

    def test(self, features: np.ndarray) -> Outcome:
        """Against another variable: first on average, then by what varies with the given ones."""
        other = self._white_residuals(features)
        few = self._white_residuals(features[:, :_FEW_FEATURES])
        log_p = min(self._log_p(self.plain, other), self._log_p(self.varied, few)) + np.log(2)
        strength = 0.0
        for own, theirs in (self.plain, other), (self.varied, few):
            correlations = np.linalg.svd((own.T * self._masses) @ theirs, compute_uv=False)
            gain = -self._spare * np.log(np.maximum(1 - correlations**2, 1e-12)).sum()
            strength += (gain - own.shape[1] * theirs.shape[1]) / 2
        return Outcome(min(float(log_p), 0.0), max(float(strength), 0.0))

    def _log_p(self, own: np.ndarray, other: np.ndarray) -> float:
        """A chi-square test, with the largest of several estimates of the products' covariance.

        Each alone fails somewhere: that from the products where rare values never meet, and that
        from each side's own variance where they do.
        """
        size, cases = own.shape[1] * other.shape[1], self.cases
        if not size or self._spare < 1:
            return 0.0
        products, squared = _products(own, other), self._masses**2 / cases.counts
        total = self._masses @ products
        covariance = (products.T * squared) @ products
        expected = (self._fitted(_products(own, own)).T * squared) @ _products(other, other)
        expected = expected.reshape(own.shape[1], own.shape[1], other.shape[1], other.shape[1])
        covariance = _larger(covariance, expected.swapaxes(1, 2).reshape(size, size))
        covariance /= self._unfitted
        if cases.groups is not None:
            sums, groups = sums_by(cases.groups, products, self._masses), cases.groups[-1] + 1
            if self._is_within:  # The rows' own variance stands behind this, so it may be centred.
                sums -= np.outer(
                    np.bincount(cases.groups, self._masses), total / self._masses.sum()
                )
            covariance = _larger(covariance, sums.T @ sums * groups / max(groups - 1, 1))
        white = _whitener(covariance + self._misfit * np.eye(size), 1e-9 * np.trace(covariance))
        return chi_square.log_p(float(((total @ white) ** 2).sum()), white.shape[1])

    def _response(self, name: str) -> np.ndarray:
        """A number's values or its normal scores, whichever the given variables explain better."""
        features = features_of(self.cases, name)
        if self.cases.columns[name].levels or not features.size:
            return features
        options = [features[:, :1], basis_of(self.cases, name).lines.table(self.cases.values)]
        return max(options, key=lambda option: round(self._explained(option), 9))

    def _varied(self, name: str, modifiers: np.ndarray) -> np.ndarray:
        """What shows a dependence that is zero on average: a spread, and some products."""
        plain = self.plain[:, : _MOST_FEATURES // 2]
        varied = _products(modifiers, plain)[:, :_MOST_FEATURES]
        if self.cases.columns[name].levels:
            return varied
        spread = np.minimum(abs(plain) * np.sqrt(self._masses.sum()), 3)
        return np.hstack([spread, varied[:, : _FEW_FEATURES - 1]])

    def _explained(self, table: np.ndarray) -> float:
        """The share of the variance that the fit explains, beyond what it would by chance."""
        whole = self._masses @ less_means(table, np.zeros(len(table), int), self._masses) ** 2
        left = self._masses @ (table - self._fitted(table)) ** 2
        if not whole.sum() or self._spare < 1:
            return 0.0
        return max(1 - left.sum() / whole.sum() * (self._masses.sum() - 1) / self._spare, 0.0)

    def _fitted(self, table: np.ndarray) -> np.ndarray:
        centred = less_means(table, self._strata, self._masses)
        return table - centred + self._basis @ ((self._basis.T * self._masses) @ centred)

    def _white_residuals(self, table: np.ndarray) -> np.ndarray:
        scale = np.sqrt(self._masses @ table**2) + 1e-300
        return self._orthonormal((table - self._fitted(table)) / scale, _DETERMINED)

    def _orthonormal(self, table: np.ndarray, least: float) -> np.ndarray:
        gram = (table.T * self._masses) @ table
        return table @ _whitener(gram, least * max(np.diag(gram).max(initial=0), 1))


def _terms(
    cases: Sample, given: Sequence[str], discrete: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The regression's terms, as many as the cases bear; and a few that may change an effect."""
    bases = {name: basis_of(cases, name) for name in given}
    numbers = [bases[name] for name in given if name not in discrete]
    blocks = [basis.whole for basis in numbers]
    levels = [cells_of(cases, discrete)] if discrete else []
    factors = [basis.lines.beside(basis.curves) for basis in numbers]
    if numbers:
        products = pair_products(factors + [terms.first(24) for terms in levels], _MOST_TERMS, 36)
        blocks.append(products._replace(sizes=products.sizes / 4))
    sizes = np.concatenate([[], *(block.sizes for block in blocks)])
    room = min(int(cases.effective / _CASES_A_TERM), _MOST_TERMS) + len(numbers)
    empty = np.empty((len(cases), 0))
    table = np.hstack([empty, *(block.table(cases.values) for block in blocks)])
    modifiers = [basis.bounded.first(1) for basis in numbers] + [t.first(12) for t in levels]
    return (
        table[:, np.argsort(-sizes, kind="stable")[:room]],
        np.hstack([empty, *(terms.table(cases.values) for terms in modifiers)]),
    )


def _trimmed(values: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Standardised, with the farthest hundredth pulled in."""
    values = values.clip(*quantiles(values, masses, [0.005, 0.995]))
    centred = values - np.average(values, weights=masses)
    return (
        centred / np.sqrt(np.average(centred**2, weights=masses)) if np.ptp(values) else 0 * values
    )


def _normal_scores(values: np.ndarray, masses: np.ndarray) -> np.ndarray:
    which = np.unique(values, return_inverse=True)[1]
    shares = np.bincount(which, masses) / masses.sum()
    return normal_quantile(shares.cumsum() - shares / 2)[which]


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _whitener(covariance: np.ndarray, least: float) -> np.ndarray:
    """A matrix that makes the covariance an identity, without the directions that hardly vary."""
    variances, axes = np.linalg.eigh(covariance)
    kept = np.flatnonzero(variances > least)[::-1]
    return axes[:, kept] / np.sqrt(variances[kept])


def _larger(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A covariance that is no smaller than either, in any direction."""
    excess, axes = np.linalg.eigh(b - a)
    return a + (axes * np.maximum(excess, 0)) @ axes.T
