"""All that a report says of the records themselves, as tables."""

import pandas as pd

from crashsev.data.loading import LoadedData
from crashsev.effects.odds_ratios import effects
from crashsev.safety import sites, tallies
from crashsev.safety.crashes import Crashes
from crashsev.support.parallel import blas_threads_for


def survey(source: LoadedData) -> dict[str, pd.DataFrame]:
    """From every row: no model is tested here."""
    data, table = source.data, source.every_column()
    tables = {
        "ksi_rates": pd.DataFrame(tallies.rates(data)),
        "who": pd.DataFrame(tallies.who(data, table)),
        "years": pd.DataFrame(tallies.years(data, table)),
        "not_inputs": pd.DataFrame(_not_inputs(source).items(), columns=["column", "reason"]),
        "sites": pd.DataFrame(),
        "sites_check": pd.DataFrame(),
        "sites_cautions": pd.DataFrame(),
    }
    crashes = Crashes.of(data, table)
    # A survey's sample does not count the crashes at any one place.
    if crashes and sites.can_rank(crashes) and data.weight is None:
        tables |= {"sites": sites.sites(data, table, crashes), "sites_check": sites.check(crashes)}
        tables["sites_cautions"] = pd.DataFrame(
            {"caution": caution} for caution in sites.cautions(crashes)
        )
    with blas_threads_for(len(data)):
        return effects(data) | tables


def _not_inputs(source: LoadedData) -> dict[str, str]:
    d = source.data.declaration
    reasons = dict.fromkeys(source.records.raw, "it was not chosen as an input")
    reasons |= dict.fromkeys(d.coordinates or (), "it only places the crash on the map")
    reasons |= dict.fromkeys([*d.moment, *d.group], "it only tells which rows share a crash")
    reasons |= d.left_out | {d.target: "it is the severity itself"}
    return {name: reason for name, reason in reasons.items() if name not in d.inputs}
