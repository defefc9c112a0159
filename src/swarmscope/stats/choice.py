"""The conditional logit: P(choose i) ∝ exp(weights · features of i), over the options offered."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Loads scipy.special on first use, which workers that only play never reach.

from swarmscope.stats.arrays import Bools, Floats, Ints
from swarmscope.stats.intervals import UNKNOWN, Interval, t_interval
from swarmscope.stats.kernels import compiled

_RIDGE, _WIDEST_ERROR, _REFITTED_RUNS = 1e-6, 20.0, 10


class Choices(NamedTuple):
    """One run's choices. Choice c picked `chosen[c]` from `option[start[c]:start[c + 1]]`; both
    index rows of `features`."""

    start: Ints
    option: Ints
    chosen: Ints
    features: Floats


class Weight(NamedTuple):
    """`p` is one-sided, for a weight above zero. `fault` says why there is no estimate."""

    interval: Interval = UNKNOWN
    p: float = np.nan
    fault: str = ""


def fit_logit(runs: Sequence[Choices]) -> list[Weight]:
    """Maximum-likelihood weights, with jackknife-by-run t intervals.

    Past ten runs, each leave-one-out fit is one Newton step from the full one. A single run gets
    Wald intervals, which take its choices as independent.
    """
    terms = runs[0].features.shape[1]
    varies = np.diag(_derivatives(runs, np.zeros(terms))[2].sum(axis=0)) > 1e-9
    weights = _maximise(runs, np.zeros(terms), varies)
    _, gradients, informations = _derivatives(runs, weights)
    information, count = informations.sum(axis=0), len(runs)
    error = np.sqrt(np.diag(_inverse(information, varies)))
    bounded = error < _WIDEST_ERROR
    if count > _REFITTED_RUNS:
        steps = zip(gradients.sum(axis=0) - gradients, information - informations, strict=True)
        left_out = np.array([weights + _inverse(i, varies & bounded) @ g for g, i in steps])
    elif count > 1:
        others = ([*runs[:out], *runs[out + 1 :]] for out in range(count))
        left_out = np.array([_maximise(some, weights, varies) for some in others])
    if count > 1:
        # A term that only one run informs leaves the jackknife nothing to compare.
        informed = (np.diagonal(informations, axis1=1, axis2=2) > 1e-9).sum(axis=0) > 1
        error = np.where(informed, left_out.std(axis=0) * np.sqrt(count - 1), np.nan)
    freedom = count - 1 or np.inf
    fits = []
    for term in range(terms):
        if not varies[term]:
            fits.append(Weight(fault="it never differed between the options"))
        elif not bounded[term]:
            fits.append(Weight(fault="the choices set no bound on it"))
        else:
            with np.errstate(divide="ignore", invalid="ignore"):
                p = float(scipy.special.stdtr(freedom, -weights[term] / error[term]))
            fits.append(Weight(t_interval(float(weights[term]), float(error[term]), freedom), p))
    return fits


def joined(several: Iterable[Choices]) -> Choices:
    """Concatenate runs' choices, so that runs which are not independent count as one."""
    start, option, chosen, features = zip(*several, strict=True)
    ends = np.cumsum(np.concatenate([[0], *map(np.diff, start)]))
    table, row = np.unique(np.concatenate(features), axis=0, return_inverse=True)
    rows = np.split(row.ravel().astype(np.int32), np.cumsum([len(own) for own in features]))
    options, picks = (
        np.concatenate([rows[at][own] for at, own in enumerate(some)]) for some in (option, chosen)
    )
    return Choices(ends, options, picks.astype(np.int64), table)


def expected_picks(choices: Choices) -> Floats:
    """How often each row of `features` would be picked, were all options equally likely."""
    return _expectations(choices, np.ones(len(choices.features)))[2]


def _inverse(information: Floats, free: Bools) -> Floats:
    """Invert the block of free terms. A small ridge keeps it finite if a weight diverges."""
    inverse, block = np.zeros_like(information), np.ix_(free, free)
    inverse[block] = np.linalg.inv(information[block] + _RIDGE * np.eye(free.sum()))
    return inverse


def _maximise(runs: Sequence[Choices], weights: Floats, free: Bools) -> Floats:
    """Newton's method. Steps are capped, and are halved while they lower the likelihood."""
    best, step = -np.inf, np.zeros_like(weights)
    for _ in range(100):
        trial = weights + step
        likelihood, gradient, information = (x.sum(axis=0) for x in _derivatives(runs, trial))
        if (penalised := likelihood - _RIDGE * trial @ trial / 2) >= best - 1e-9:
            weights, best = trial, penalised
            step = _inverse(information, free) @ (gradient - _RIDGE * weights)
            step /= max(1.0, abs(step).max() / 3)
        else:
            step /= 2
        if abs(step).max() < 1e-5:
            break
    return weights + step


def _derivatives(runs: Sequence[Choices], weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each run's log-likelihood, gradient and information."""
    likelihood, gradient, information = zip(*(_of_run(run, weights) for run in runs), strict=True)
    return np.array(likelihood), np.array(gradient), np.array(information)


def _of_run(choices: Choices, weights: Floats) -> tuple[float, Floats, Floats]:
    features = choices.features
    utility = features @ weights
    utility -= utility.max()
    totals, means, expected = _expectations(choices, np.exp(utility))
    likelihood = float(utility[choices.chosen].sum() - np.log(totals).sum())
    gradient = features[choices.chosen].sum(axis=0) - expected @ features
    return likelihood, gradient, (features.T * expected) @ features - means.T @ means


@compiled
def _expectations(choices: Choices, odds: Floats) -> tuple[Floats, Floats, Floats]:
    """Each choice's total odds and mean features, and each feature row's expected picks."""
    start, option, chosen, features = choices
    totals, means = np.zeros(len(chosen)), np.zeros((len(chosen), features.shape[1]))
    expected = np.zeros(len(features))
    for choice in range(len(chosen)):
        for at in range(start[choice], start[choice + 1]):
            totals[choice] += odds[option[at]]
        for at in range(start[choice], start[choice + 1]):
            probability = odds[option[at]] / totals[choice]
            expected[option[at]] += probability
            for term in range(features.shape[1]):
                means[choice, term] += probability * features[option[at], term]
    return totals, means, expected
