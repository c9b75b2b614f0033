"""Many fits' scores as means, standard deviations and tables."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from crashsev.support.validation import expanded


def spread(samples: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean and standard deviation of `value`, in order of appearance."""
    return samples.groupby(keys, sort=False)["value"].agg(ours="mean", sd="std").reset_index()


def side_by_side(
    table: pd.DataFrame, keys: list[str], across: str, decimals: int | None = None
) -> pd.DataFrame:
    """`spread`'s table for reading: a column of "mean ± sd" for each value of `across`.

    Without `decimals`, each cell has as many as suit its size.
    """

    def show(mean: float, sd: float) -> str:
        is_count = mean >= 100 or (mean % 1 == 0 and not sd > 0)
        places = decimals or (0 if is_count else 2 if mean >= 2 else 4)
        varies = sd > 1e-12 or (decimals and sd == 0)
        return f"{mean:z.{places}f}" + (f" ± {sd:.{places}f}" if varies else "")

    cells = table.assign(cell=list(map(show, table["ours"], table["sd"])))
    wide = cells.pivot(index=keys, columns=across, values="cell")[table[across].unique()]
    return table[keys].drop_duplicates().merge(wide.reset_index().rename_axis(columns=None))


def signed(table: pd.DataFrame) -> pd.DataFrame:
    """A table of differences for reading: each has its sign, and its interval beside it."""
    form = "{:+z.3f}".format
    shown = table.drop(columns=["low", "high"]).assign(difference=table["difference"].map(form))
    bounds = [f"{form(low)} to {form(high)}" for low, high in zip(table["low"], table["high"])]
    shown.insert(shown.columns.get_loc("difference") + 1, "95% interval", bounds)
    return shown


def nested_means(samples: pd.DataFrame, keys: list[str]) -> dict[str, Any]:
    """`{key: {key: ... mean}}`, as a metrics file holds it."""
    means = spread(samples, keys).dropna(subset="ours").itertuples(index=False)
    return expanded({".".join(path): round(mean, 4) + 0.0 for *path, mean, _ in means})


def rounded(nested: dict[str, Any]) -> dict[str, Any]:
    """As a metrics file holds its figures."""
    return {k: rounded(v) if isinstance(v, dict) else round(float(v), 4) for k, v in nested.items()}


def long(scores: Mapping[tuple, Mapping[str, float]], keys: list[str]) -> pd.DataFrame:
    """A row for each name's parts, metric and value."""
    rows = [(*name, *item) for name, found in scores.items() for item in found.items()]
    return pd.DataFrame(rows, columns=[*keys, "metric", "value"])
