"""What a fitted logit prints."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from crashsev.effects.estimates import Estimates
from crashsev.effects.logit_model import LogitModel
from crashsev.reporting.logit_tables import Printed, as_text, figure, printed
from crashsev.support.errors import amount


def of_fit(found: Estimates, tables: Mapping[str, pd.DataFrame], notes: Sequence[str]) -> Printed:
    """`tables` are those of a `LogitResult`."""
    model, tests = found.model, tables["tests"]
    statistics = tables["fit_statistics"].iloc[0]
    facts = {
        "Classes": ", ".join(model.rows.classes),
        "No. Observations": f"{len(model.rows):,}",
        "Parameters": f"{found.n_params}",
        "Errors": _kind_of_errors(model),
        "Converged": f"{bool(found.fit.converged)}",
        "Log-Likelihood": f"{statistics['log_likelihood']:,.3f}",
        "LL-Null": f"{statistics['null_log_likelihood']:,.3f}",
        "AIC": f"{statistics['aic']:,.2f}",
        "BIC": f"{statistics['bic']:,.2f}",
        "McFadden's R-squ.": f"{statistics['mcfadden_r2']:.4f}",
    }
    table = tables["coefficients"].set_index("term").drop(columns="label")
    table["estimate"] = table["estimate"].map(figure, "ignore").fillna("no estimate")
    parts = [as_text(table, statsmodels_headings=True)]
    shares = tables["random_parameters"].set_index("term")["share_above_zero"].dropna()
    if len(shares):
        parts.append(as_text(shares.to_frame("share above 0")))
    explanations = list(_explanations(found))
    if len(tests):
        parts.append(as_text(tests.set_index("test")))
        if (effect := found.design_effect) > 1:
            explanations.append(f"Each chi2 is divided by the mean design effect, {effect:.2f}.")
    title = f"{model.spec.kind.capitalize()} logit"
    if model.design.is_mixed:
        title += " with random parameters"
    return printed(title, facts, parts, [*explanations, *notes])


def of_stability(tests: pd.DataFrame, effects: pd.DataFrame, notes: Sequence[str]) -> Printed:
    effects = effects[effects["class"] != effects["class"].iloc[0]]
    effects = effects.assign(row=effects["class"] + ": " + effects["term"]).set_index("row")
    periods = dict(iter(effects.groupby("period", sort=False)))
    moves = pd.DataFrame({name: own["effect"] for name, own in periods.items()})
    moves["p"] = [*periods.values()][-1]["p_of_change"]
    heading = "Marginal effects, with the p-value of the change from the first period to the last"
    parts = as_text(tests.set_index("test")), f"{heading}\n{as_text(moves)}"
    return printed("Temporal stability", {}, parts, notes)


def _kind_of_errors(model: LogitModel) -> str:
    rows = model.rows
    if rows.psu is not None:
        return f"{len(rows.clusters):,} sampling units"
    if rows.crash is not None and (rows.weight is not None or not model.spec.random_intercept):
        return f"clustered, {amount(len(rows.clusters), rows.unit)}"
    return "model-based" if rows.weight is None else "robust"


def _explanations(found: Estimates) -> Iterator[str]:
    model, classes = found.model, found.model.rows.classes
    by_kind = {
        "binary": f"A positive coefficient raises the odds of {classes[-1]!r}.",
        "ordered": "A positive coefficient raises the odds of a more severe class.",
        "multinomial": f"Each class is compared with {classes[0]!r}.",
    }
    yield by_kind[model.spec.kind]
    baselines = [f"{f.variables[0]} = {f.baseline}" for f in model.factors.values() if f.baseline]
    if baselines:
        yield f"Baselines: {'; '.join(baselines)}."
    if model.design.is_mixed:
        yield (
            "A standard deviation's p-value is from its likelihood ratio, allowing for the "
            "boundary at 0. Twice the quadrature nodes move the log-likelihood by "
            f"{found.fit.drift:.0e}."
        )
