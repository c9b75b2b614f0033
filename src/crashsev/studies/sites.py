"""Ways to rank places, judged by the KSI crashes that later happen at the top ones."""

from collections.abc import Iterator
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from crashsev.data.dataset import Dataset
from crashsev.data.loading import load_declared
from crashsev.evaluation import significance
from crashsev.io import text
from crashsev.models.ordered_logit import OrderedLogit
from crashsev.preprocessing.encoding import Encoding
from crashsev.safety import ranking
from crashsev.safety.crashes import Crashes
from crashsev.safety.sites import RADIUS, TOP
from crashsev.schema.overrides import with_every_class
from crashsev.studies.plans import StudyPlan
from crashsev.studies.study import Study

METHOD = (
    f"Each figure is the later KSI crashes within {RADIUS} m of the top {TOP} places, which do not "
    "overlap. All rankings choose among the same centres, with their ties averaged over. York's is "
    "the mean of seven windows of five years and the next three, which overlap, so its intervals "
    "have Nadeau and Bengio's correction. Great Britain's is the sum over its highway authorities, "
    "each ranked on its own 2015 and judged on 2017. The cost counts a fatal crash as 85 slight "
    "ones, and a serious one as 10. `p_ksi` is from a logit of the earlier crashes."
)
_COSTS = np.array([1, 10, 85])  # Of a slight, a serious and a fatal crash.
_BEFORE, _AFTER = 5, 3  # The years of each of York's windows.
_OURS = "crashsev sites"


class Plan(StudyPlan):
    most_cases: int | None = None

    def sample(self) -> Self:
        return self.model_copy(update={"most_cases": 3})


def run(study: Study, plan: Plan) -> None:
    york, gb = (
        pd.DataFrame(islice(own, plan.most_cases)) for own in (_york(study), _great_britain(study))
    )
    is_london = gb.pop("is_london")
    tables, headline = {"york": york, "gb": gb, "gb_outside_london": gb[~is_london]}, {}
    for name, found in ((name, own) for name, own in tables.items() if len(own)):
        scale, overlap = (1, _AFTER / _BEFORE) if name == "york" else (len(found), 0)
        rows = []
        for way in found:
            gap = significance.corrected((found[_OURS] - found[way]).to_numpy() * scale, overlap)
            rows.append((way, found[way].mean() * scale, gap.difference, gap.low, gap.high))
        table = pd.DataFrame(rows, columns=["ranking", "later_ksi", "our_lead", "low", "high"])
        study.table(name, f"{name}, in {len(found)} cases", table)
        headline[name] = table.set_index("ranking").round(1).to_dict("index")
    study.finish("Where to look first", METHOD, headline)


def _opened(study: Study, name: str) -> tuple[Dataset, Crashes, text.Table]:
    """With fatal crashes as a class of their own."""
    source = load_declared(with_every_class(study.params.declaration(name)), study.mirror)
    crashes = Crashes.of(source.data, table := source.every_column(), RADIUS)
    assert crashes
    return source.data, crashes, table


def _york(study: Study) -> Iterator[dict[str, float]]:
    data, crashes, _ = _opened(study, "york")
    year = crashes.year
    for cut in range(2010, 2017):
        earlier, later = (
            crashes[(cut - _BEFORE <= year) & (year < cut)],
            crashes[(cut <= year) & (year < cut + _AFTER)],
        )
        yield _judged(data, _risks(data, earlier), earlier, later, _AFTER / _BEFORE)


def _great_britain(study: Study) -> Iterator[dict[str, float]]:
    data, crashes, table = _opened(study, "gb_linked")
    is_earlier = crashes.year < 2016
    risks, area = (
        _risks(data, crashes[is_earlier]),
        text.identities(table["local_authority_highway"]),
    )
    is_london = text.is_among(table["police_force"], ["Metropolitan Police", "City of London"])
    for code in np.unique(area[crashes.row[is_earlier]]):
        own = area[crashes.row] == code
        found = _judged(data, risks, crashes[own & is_earlier], crashes[own & ~is_earlier], 1)
        yield found | {"is_london": is_london[crashes.row[own][0]]}


def _risks(data: Dataset, earlier: Crashes) -> np.ndarray:
    """For each of the data's rows that is one of these crashes."""
    rows, risks = data[earlier.row], np.zeros(len(data))
    X = Encoding.fit(rows.inputs).transform(rows.inputs)
    risks[earlier.row] = OrderedLogit(30).fit(X, rows.is_ksi).predict_proba(X)[:, 1]
    return risks


def _judged(
    data: Dataset, risks: np.ndarray, earlier: Crashes, later: Crashes, span: float
) -> dict[str, float]:
    """`span` is how long the later period is, as a share of the earlier."""
    counts = ranking.Counts.of(earlier, RADIUS)
    near = KDTree(earlier.points).query_ball_point(earlier.points[counts.centres], RADIUS)
    crashes, ksi, activity = counts.total
    scores = {
        "past KSI": ksi,
        "casualty cost": np.array([_COSTS[data.y[earlier.row[own]]].sum() for own in near]),
        "summed p_ksi": np.array([risks[earlier.row[own]].sum() for own in near]),
        "all crashes": crashes,
        "all crashes, and those nearby": activity,
    }
    ours = ranking.rank(counts, TOP)
    found = {way: ranking.later_ksi_by(counts, score, TOP, later) for way, score in scores.items()}
    found[_OURS] = ranking.later_ksi(counts, ours["centre"].to_numpy(), later)
    promised = ranking.later_ksi_by(counts, scores["past KSI"], TOP, earlier)
    return {way: held.sum() for way, held in found.items()} | {
        "what crashsev sites expected": span * ours["expected"].sum(),
        "what past KSI promised": span * promised.sum(),
    }
