"""The report: one self-contained page, and a short Markdown twin."""

import base64
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from crashsev.effects import tables as effects
from crashsev.effects import terms
from crashsev.evaluation import explanation, intervals, levels
from crashsev.io.files import spreadsheet_safe, write_text
from crashsev.reporting import figures, maps, wording
from crashsev.reporting.content import Report, content, shap_swarms
from crashsev.reporting.street_map import StreetMap
from crashsev.reporting.tables import plain
from crashsev.safety import sites
from crashsev.safety.study_area import NO_EXPOSURE
from crashsev.schema import privacy
from crashsev.settings.methods import built_in

_TEMPLATES = Path(__file__).with_name("templates")
# The models drawn beside the chosen one, after the user's own. More lines would be unreadable.
_DRAWN = ("logistic", "random_forest", "bilstm", "lightgbm", "ordered_logit")
_MOST_DRAWN = 3
IN_BRIEF = 5  # Corridors, and places.


def write_report(folder: Path, report: Report, markdown_name: str = "README.md") -> None:
    """And the brief."""
    images, given = draw_figures(report), content(report)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, png in images.items():
        (folder / "figures" / f"{name}.png").write_bytes(png)
    given["images"] = {name: base64.b64encode(png).decode() for name, png in images.items()}
    given |= _leaflet() | {"shap": shap_swarms(report)}
    whole = StreetMap.of(
        report.rows, report.roads, given["plan"]["corridors"], given["plan"]["sites"]
    )
    pages = {"report.html": whole, "brief.html": whole and whole.top(IN_BRIEF), "report.md": None}
    environment = _environment()
    for name, street_map in pages.items():
        page = environment.get_template(name).render(given, street_map=street_map)
        write_text(folder / name.replace("report.md", markdown_name), page)


def _leaflet() -> dict[str, str]:
    """Its style, and one script of its licence, itself and our map."""
    licence, library, style, own = (
        (_TEMPLATES / name).read_text("utf-8")
        for name in ("leaflet/LICENSE", "leaflet/leaflet.js", "leaflet/leaflet.css", "map.js")
    )
    script = f"/* Leaflet's licence:\n{licence}*/\n{library}\n{own}"
    checksum = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"leaflet_style": style, "script": script, "script_hash": checksum}


def answer(report: Report) -> str:
    """How far to trust the model, as plain text."""
    module: Any = _environment().get_template("answer.txt").make_module(content(report))
    return " ".join(module.answer(str).split())


def draw_figures(report: Report) -> dict[str, bytes]:
    """By name, as PNG."""
    tables, test = report.tables, report.test
    latest = dict(zip(tables["scores"]["model"], tables["scores"]["resampler"]))
    own = [model for model in latest if model not in (*built_in(), *wording.MODELS)]
    drawn = [(model, latest[model]) for model in (*own, *_DRAWN) if model in latest][:_MOST_DRAWN]
    runs = {run: report.label(*run) for run in (report.best, *drawn)}
    p_ksi = report.predictions.p_ksi(report.predictions.runs[report.best])
    share = test.ksi_share
    found = "KSI found"
    plots = {
        "roc": (("ROC curve", "False alarms", found), ("Guessing", 0, 1)),
        "precision_recall": (
            ("Precision and recall", found, "Flagged cases that are KSI"),
            ("Guessing", share, share),
        ),
        "calibration": (
            ("Calibration", "Risk that the model states", "Share that were KSI"),
            ("Perfect", 0, 1),
        ),
    }
    images = {name: figures.curves(tables[name], runs, *plot) for name, plot in plots.items()}
    images["thresholds"] = figures.thresholds(test.is_ksi, p_ksi, test.weight)
    if area := maps.Area.around(report.rows):
        images["map_excess"] = maps.excess(area, report.rows, test, p_ksi)
    return images


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )

    def formatted(spec: str, scale: float = 1) -> Callable[[float], str]:
        return lambda value: (
            "–" if pd.isna(value) else format(value * scale, spec).replace("-", "−")
        )

    environment.filters |= {
        "count": formatted(",.0f"),
        "per_100": formatted(".0f", 100),
        "percent": formatted(".0%"),
        "points": formatted("+z.1f", 100),
        "two": formatted(".2f"),
        "three": formatted("z.3f"),
        "field": wording.field,
        "lower_first": wording.lower_first,
        "gap": wording.gap,
        "plain": plain,
        "for_readers": wording.for_readers,
        "change": formatted("+z.1%"),
        "as_typed": lambda value, scale: f"{value * scale:z.1f}",
        "plain_label": wording.plain_label,
        "for_whom": wording.for_whom,
        "safe_to_paste": spreadsheet_safe,
        "one": formatted(".1f"),
        "share": formatted(".1%"),
    }
    environment.tests["known"] = pd.notna
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {
        "IN_BRIEF": IN_BRIEF,
        "NO_EXPOSURE": NO_EXPOSURE,
        "wording": wording,
        "effects": effects,
        "privacy": privacy,
        "explanation": explanation,
        "levels": levels,
        "maps": maps,
        "places": sites,
        "terms": terms,
        "verdict": intervals,
    }
    return environment
