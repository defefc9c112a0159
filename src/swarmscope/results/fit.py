"""What `fit` returns."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.document import phrases
from swarmscope.document.finding import Finding
from swarmscope.topics.cascades.findings import tail_sentence
from swarmscope.results.rows import finite
from swarmscope.document.model import Sheet, Shown
from swarmscope.stats.tails.fit import EXPONENTIAL, LOGNORMAL, PURE, TRUNCATED, TailFit

MODEL_NAMES = {
    PURE: "power law",
    TRUNCATED: "truncated power law",
    LOGNORMAL: "log-normal",
    EXPONENTIAL: "exponential",
}
TAIL_METHOD = (
    "Exact discrete likelihoods on x ≥ x_min, which minimises the power law's KS "
    "distance unless it is fixed. Every replicate scans again. Nested models are compared by a "
    "parametric bootstrap, and others by Vuong's test. A tail is heavy where the power law beats "
    "the exponential."
)


class FitResult(Shown):
    """Four models of one tail. `heavy_tail` and `best` are None where the data do not decide."""

    def __init__(self, fit: TailFit, source: str, method: dict[str, str]) -> None:
        self._fit, self._source, self._method = fit, source, method
        self.xmin, self.alpha, self.n_tail = fit.xmin, fit.alpha, fit.n_tail
        self.heavy_tail, self.best = fit.heavy_tail, fit.best
        self.warnings: list[str] = self.to_dict()["warnings"]
        self.report: Path | None = None

    @property
    def comparisons(self) -> pl.DataFrame:
        return pl.DataFrame(self.to_dict()["comparisons"])

    def to_dict(self) -> dict[str, Any]:
        return fit_row(self._fit)

    def _sheet(self) -> Sheet:
        fit, row = self._fit, self.to_dict()
        verdict, text = tail_sentence(fit)
        text += (
            f" The best of the four models is the {MODEL_NAMES[fit.best]}."
            if fit.best
            else " No one model is clearly best."
        )
        models = []
        for model, label in MODEL_NAMES.items():
            values = [
                f"{k} = {v:.5g}"
                for k, v in row[model].items()
                if k in ("alpha", "lambda", "mu", "sigma") and v is not None
            ]
            if row[model].get("boundary"):
                values.append("at its boundary")
            loglik = fit.loglik[model]
            shown = "not fitted" if math.isnan(loglik) else f"{loglik:,.2f}"
            models.append([label, ", ".join(values), shown])
        tests = [
            [
                MODEL_NAMES[c.first],
                MODEL_NAMES[c.second],
                f"{c.log_ratio:+,.2f}",
                phrases.p_value(c.p),
                c.test,
            ]
            for c in fit.comparisons
        ]
        return Sheet(
            title=f"The tail of {self._source}",
            lead=f"{phrases.counted(row['n'], 'value')}, of which {fit.n_tail:,} are in the tail.",
            warnings=self.warnings,
            findings=[Finding("heavy_tail", verdict, "Is the tail heavy?", text)],
            tables={
                "Models": (["Model", "Parameters", "Log-likelihood"], models),
                "Comparisons": (["First", "Second", "Log ratio", "p", "Test"], tests),
            },
            method={"Tails": TAIL_METHOD, **self._method},
        )

    def __repr__(self) -> str:
        return (
            f"<FitResult: xmin={self.xmin}, alpha={self.alpha:.4g}, heavy_tail={self.heavy_tail}>"
        )


def fit_row(fit: TailFit) -> dict[str, Any]:
    mu, sigma = fit.lognormal.parameters(fit.xmin)
    warnings = [f"Undecided: {fit.reason}."] if fit.heavy_tail is None else []
    if not fit.runs and not math.isnan(fit.low):
        warnings.append("No runs are known, so the interval assumes independent values.")
    if not fit.truncated.found:
        warnings.append("The tail is too narrow beside x_min for the truncated law to be fitted.")
    if zeros := int(fit.sample.count[fit.sample.value == 0].sum()):
        warnings.append(f"Zeros ({zeros:,}) lie outside every tail.")
    models: dict[str, dict[str, Any]] = {
        PURE: {
            "alpha": fit.alpha,
            "ks": fit.ks,
            "low": fit.low,
            "high": fit.high,
            "gof_p": fit.gof_p,
        },
        TRUNCATED: {
            "alpha": fit.truncated.alpha,
            "lambda": fit.truncated.rate,
            "boundary": not fit.truncated.rate,
        },
        LOGNORMAL: {"mu": mu, "sigma": sigma, "boundary": not fit.lognormal.bend},
        EXPONENTIAL: {"lambda": fit.rate},
    }
    row: dict[str, Any] = {"n": int(fit.sample.count.sum()), "xmin": fit.xmin, "n_tail": fit.n_tail}
    row |= {"heavy_tail": fit.heavy_tail, "best": fit.best}
    fitted = {name: values | {"loglik": fit.loglik[name]} for name, values in models.items()}
    rest = {"comparisons": [asdict(c) for c in fit.comparisons], "warnings": warnings}
    return dict(finite(row | fitted | rest))
