"""Ways to choose corridors, judged by the KSI crashes that later happen on them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from crashsev.evaluation import significance
from crashsev.safety.corridors import KM, Corridors
from crashsev.safety.crashes import Crashes
from crashsev.safety.network import PIECE_METRES, REACH, Network
from crashsev.safety.selection import OnRoads
from crashsev.safety.study_area import StudyArea
from crashsev.studies import areas
from crashsev.studies.areas import Plan
from crashsev.studies.study import Study

METHOD = (
    f"Each figure is the later KSI crashes within {REACH} m of up to {KM} km of road, chosen on "
    "earlier years. Every method chooses the same length from the same lines: Albany's centre "
    "lines, and elsewhere those traced through the earlier crashes. A sliding window gives each "
    "100 m the crashes within 400 m of it along its road, and ties are averaged over. Albany is "
    "2014–18 → 2019–23, York 2005–12 → 2013–18, and Great Britain the sum over its highway "
    "authorities, each 2015 → 2017. The intervals come from the crashes that one method holds and "
    "the other does not, and in Great Britain from the spread between authorities."
)
OURS, EXPECTED, LATER = "crashsev corridors", "what crashsev corridors expected", "all roads"
# The pieces to each side in a window, and each crash's weight.
_RIVALS: dict[str, tuple[int, Callable[[Crashes], np.ndarray]]] = {
    "past KSI, by 100 m": (0, lambda crashes: crashes.is_ksi),
    "sliding window of KSI": (4, lambda crashes: crashes.is_ksi),
    "sliding window, KSI counting 3": (4, lambda crashes: 1 + 2 * crashes.is_ksi),
    "sliding window of all crashes": (4, lambda crashes: np.ones(len(crashes))),
}
_TIE_BREAKS = 20  # A score by counts has many ties, so one way of breaking them is luck.
_SLACK = PIECE_METRES / 2  # So that a rival gets the whole pieces nearest to our length.


def run(study: Study, plan: Plan) -> None:
    cases = {
        "albany": [_held(areas.albany(study), 2019)],
        "york": [_held(areas.built_in(study, "york"), 2013)],
    }
    if not plan.is_sample:
        cases["gb"] = [_held(area, 2016) for area in areas.british_authorities(study)]
    headline = {}
    for name, own in cases.items():
        held = [one for one in own if not one.empty]
        found = held[0] if len(held) == 1 else pd.DataFrame([one.sum() for one in held])
        table = pd.DataFrame(
            {"chosen_by": way, **_lead(found, way, len(held) > 1)} for way in found
        )
        study.table(name, f"{name}, in {len(held)} of {len(own)} areas", table)
        headline[name] = table.set_index("chosen_by").round(2).to_dict("index")
    study.finish("Which roads", METHOD, headline)


def _lead(found: pd.DataFrame, way: str, by_area: bool) -> dict[str, float]:
    gaps = (found[OURS] - found[way]).to_numpy()
    low, high = gaps.sum() + 1.96 * np.linalg.norm(gaps) * np.array([-1, 1])
    if by_area:
        _, low, high, _ = significance.corrected(gaps * len(gaps), 0)
    lead = {"our_lead": gaps.sum(), "low": low, "high": high} if way in _RIVALS else {}
    return {"later_ksi": found[way].sum(), **dict.fromkeys(["our_lead", "low", "high"], 0.0)} | lead


def _held(area: StudyArea, cut: int) -> pd.DataFrame:
    """For each later KSI crash and each method, the chance that the chosen roads hold it."""
    earlier, later = (
        area.crashes[own] for own in (area.crashes.year < cut, area.crashes.year >= cut)
    )
    network = Network.through(area.named_before(cut))
    if not (ours := Corridors.of(network, earlier, KM)) or not later.is_ksi.any():
        return pd.DataFrame()
    before, after = OnRoads.of(network, earlier), OnRoads.of(network, later[later.is_ksi])
    found, rng = {}, np.random.default_rng(0)
    for way, (reach, weight) in _RIVALS.items():
        score = network.summed(before.tally(weight(earlier)), reach)
        orders = (np.argsort(-score - 1e-6 * rng.random(len(score))) for _ in range(_TIE_BREAKS))
        picks = (one[network.metres[one].cumsum() <= ours.metres.sum() + _SLACK] for one in orders)
        found[way] = np.mean(list(map(after.held, picks)), axis=0)
    expected = ours.expected.mean.sum() * later.years / earlier.years / later.is_ksi.sum()
    return pd.DataFrame(found | {OURS: 1.0 * after.held(ours.pieces), EXPECTED: expected, LATER: 1})
