"""Write the figures in metrics/ into the README and the manual: `make docs`.

A page marks each table with `<!-- figures: NAME -->` and `<!-- end -->`. NAME is a function here.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from crashsev.evaluation.metrics import HEADLINE
from crashsev.evaluation.significance import LEVEL
from crashsev.io.files import parse_yaml
from crashsev.pipeline.publishing import headline_table
from crashsev.schema.meanings import Known, Meaning
from crashsev.settings.params import Params
from reference import commands, declaration, settings, table  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REAL = ("addis", "york", "york_linked", "gb_linked")
DEVELOPED_ON = (*REAL, "barranquilla", "brazil", "france", "leeds", "new_york")

Reader = Callable[[str], str]


def filled(page: str, read: Reader) -> str:
    """`read` gives the text of one of the project's files."""

    def fill(found: re.Match[str]) -> str:
        return f"{found[1]}\n{globals()[found[2]](read)}{found[3]}"

    return re.sub(r"(<!-- figures: (\w+) -->).*?(<!-- end -->)", fill, page, flags=re.S)


def study(read: Reader, name: str) -> dict:
    return json.loads(read(f"metrics/studies/{name}.json"))


def gain(found: dict, dataset: str, variant: str, baseline: str, metric: str = "ksi_auc") -> str:
    return interval(found["differences"][dataset][variant][baseline][metric])


def interval(one: dict) -> str:
    """In bold if it is clear, by the one standard that the README explains."""
    shown = "{difference:+z.3f} ({low:+z.3f} to {high:+z.3f})".format(**one).replace("-", "−")
    return f"**{shown}**" if is_clear(one) else shown


def is_clear(one: dict) -> bool:
    return one.get("p_holm", one.get("p")) < LEVEL


def paper_model(dataset: str) -> str:
    return "bilstm" if dataset == "addis" else "logistic"


def unborrowed(dataset: str) -> str:
    return "best_local" if dataset == "york_linked" else "best"


def headline(read: Reader) -> str:
    found, rows = study(read, "leaderboard"), []
    for name in REAL:
        paper, best = f"{paper_model(name)}_raw", unborrowed(name)
        scores = [found[name][model]["ksi_auc"] for model in (paper, "ridge", "lightgbm", best)]
        leads = (gain(found, name, best, other) for other in ("ridge", "lightgbm"))
        rows.append([f"`{name}`", *scores, *leads])
    models = ["The paper's method", "Penalised logit", "One LightGBM", "`best`"]
    return table(["KSI ROC-AUC", *models, "`best` less the logit", "`best` less LightGBM"], rows)


def more_data(read: Reader) -> str:
    found, rows = study(read, "leaderboard"), []
    for step, name, after, before in (
        ("Linking vehicles and casualties", "york_linked", "best_local", "best_unjoined"),
        ("Linking vehicles and casualties", "gb_linked", "best", "best_unjoined"),
        ("Then borrowing from Great Britain", "york_linked", "best", "best_local"),
    ):
        scores = [found[name][model]["ksi_auc"] for model in (before, after)]
        one = found["differences"][name][after][before]["ksi_auc"]
        verdict = "Better" if is_clear(one) else "No detectable difference"
        rows.append([step, f"`{name}`", *scores, interval(one), verdict])
    return table(["Step", "Data", "`best` before", "After", "Difference", "Verdict"], rows)


def make(read: Reader) -> str:
    params = Params.parse(parse_yaml(read("params.yaml"), "params.yaml"), "params.yaml")
    metrics = {name: json.loads(read(f"metrics/{name}.json")) for name in params.run}
    return headline_table(metrics, params)


def steps(read: Reader) -> str:
    found, rows = study(read, "leaderboard"), []
    for name, metric in (
        ("addis", "ksi_auc"),
        ("addis", "macro_f1"),
        ("york", "ksi_auc"),
        ("york", "balanced_accuracy"),
        ("york_linked", "ksi_auc"),
        ("york_linked", "balanced_accuracy"),
        ("gb_linked", "ksi_auc"),
    ):
        paper, best = paper_model(name), unborrowed(name)
        scores = [found[name][model][metric] for model in (f"{paper}_raw", paper, best)]
        blend = gain(found, name, best, paper, metric)
        rows.append([f"`{name}`", f"`{metric}`", *scores, blend])
    models = [
        "The paper's method",
        "+ calibration and rule",
        "`best`",
        "`best` less the calibrated method",
    ]
    return table(["Data", "Metric", *models], rows)


def reliability(read: Reader) -> str:
    found = study(read, "leaderboard")
    rows = [
        [
            f"`{name}`",
            found[name][f"{paper_model(name)}_raw"]["ksi_calibration_error"],
            found[name]["best"]["ksi_calibration_error"],
            f"{found[name]['best']['ksi_recall']:.0%}",
            f"{found[name]['best']['false_alarm_rate']:.0%}",
        ]
        for name in (*REAL, "simulated")
    ]
    errors = ["Calibration error, the paper's method", "`best`"]
    return table(["Data", *errors, "KSI found at the 95% floor", "False alarms there"], rows)


def checks(read: Reader) -> str:
    found = study(read, "leaderboard")
    gb, simulated = found["gb_linked"]["best"], found["simulated"]
    sequence = found["york_linked"]["sequence"]
    rows = [
        [
            "Great Britain's recorded KSI share, 2015 and 2017",
            "{ksi_share_train:.1%} and {ksi_share_test:.1%}".format(**gb),
        ],
        [
            "Calibration error on April to December 2017, before and after recalibrating on the "
            "first quarter",
            "{calibration_error_before:.3f} and {calibration_error_after:.3f}".format(**gb),
        ],
        [
            "KSI ROC-AUC on `simulated`, of `best` and of the true model",
            f"{simulated['best']['ksi_auc']:.3f} and {simulated['truth']['ksi_auc']:.3f}",
        ],
        [
            "Planted effects within the ordered logit's 95% intervals, in 200 simulations",
            f"{simulated['truth']['coverage']:.1%}",
        ],
    ]
    for inputs in ("the 17 inputs", "the joined inputs"):
        what = f"The BiLSTM's gain in KSI ROC-AUC from a step per vehicle, given {inputs}"
        rows.append([what, gain(sequence, inputs, "a step per vehicle", "one step")])
    return table(["Check", "Result"], rows)


def countries(read: Reader) -> str:
    found, rows = study(read, "countries"), []
    for name in found["differences"]:
        scores = [found[name][model]["ksi_auc"] for model in ("logistic", "catboost", "best")]
        mark = " †" * (name in DEVELOPED_ON)
        rows.append([f"`{name}`{mark}", *scores, gain(found, name, "best", "catboost")])
    means = [sum(column) / len(rows) for column in list(zip(*rows))[1:4]]
    rows.append(["Mean", *means, interval(found["mean"]["catboost"])])
    return table(["Source", "Logistic", "CatBoost", "`best`", "Its lead (95% interval)"], rows)


def screen(read: Reader) -> str:
    found = study(read, "trust")
    rows = [
        [
            name.capitalize(),
            f"{one['caught']:.1%} of {one['leaks']}",
            f"{one['held_back']:.1%} of {one['honest']}",
        ]
        for name, one in sorted(found["screen"].items())
    ]
    dropped = (f"{one['dropped']:.1%} at {int(n):,} rows" for n, one in found["honest"].items())
    return (
        table(["Columns", "Leaks caught", "Honest columns held back"], rows)
        + f"\nOn `simulated`, the screen holds back an honest column in {', '.join(dropped)}.\n"
    )


def findings(read: Reader) -> str:
    rows = [
        [
            name.capitalize(),
            f"{one['unshrunk']:.2f}",
            f"{one['reported']:.2f}",
            f"{one['covered']:.0%}",
        ]
        for name, one in study(read, "trust")["findings"].items()
    ]
    sizes = ["Size over true size, before shrinking", "As reported"]
    return table(["Planted effects", *sizes, "95% intervals that hold the truth"], rows)


def mixed(read: Reader) -> str:
    found, rows = study(read, "logit"), []
    for name in (name for name in found if name != "planted"):
        plain, mixed = found[name]["plain"], found[name]["mixed"]
        aic, auc = (
            f"{plain[k]:{form}} and {mixed[k]:{form}}"
            for k, form in (("aic", ",.1f"), ("ksi_auc", ".3f"))
        )
        clear = [f"`{test}`" for test, one in found[name]["tests"].items() if one["p"] < LEVEL]
        gap = interval(found[name]["mixed less plain"]["ksi_auc"])
        rows.append([name.capitalize(), aic, auc, gap, ", ".join(clear)])
    held_out = ["Held-out KSI ROC-AUC", "Mixed less plain"]
    return table(["Plain and mixed", "AIC", *held_out, "Tests with p under 0.05"], rows)


def planted_logits(read: Reader) -> str:
    found = study(read, "logit")["planted"]
    covered = (
        [share for key, share in one.items() if key.startswith("covers")] for one in found.values()
    )
    rows = [
        [
            "95% intervals that hold the truth, over the parameters",
            *(f"{min(c):.1%} to {max(c):.1%}" for c in covered),
        ]
    ]
    for key in (key for key in found["ordered"] if key.startswith("rejects")):
        shares = (f"{one[key]:.1%}" if key in one else "" for one in found.values())
        rows.append([f"False rejections: {key.removeprefix('rejects ')}", *shares])
    return table(["Share of data sets", *map(str.capitalize, found)], rows)


def promises(read: Reader) -> str:
    rows = [
        [
            f"{int(n):,}",
            f"{one['ksi_crashes']:.0f}",
            f"±{one['auc_reach']:.2f}",
            f"{one['ksi_auc']:.0%}",
            f"{min(one[metric] for metric in HEADLINE):.0%}",
            f"{one['no_better_than_guessing']:.0%}",
            f"{one['floor']:.0%}",
        ]
        for n, one in study(read, "trust")["promises"].items()
    ]
    covered = ["ROC-AUC's interval", "Its coverage", "Lowest coverage of any metric"]
    return table(
        ["Rows", "KSI crashes tested", *covered, "Called no better than guessing", "Floor met"],
        rows,
    )


def _beside_rivals(found: dict, places: dict[str, tuple[str, int]], heading: str) -> str:
    """`places` has each column's heading and digits. A rival's cell also has its lag."""

    def cell(way: str, one: dict, digits: int) -> str:
        lead = "(behind by {our_lead:z.{0}f}: {low:z.{0}f} to {high:z.{0}f})".format(digits, **one)
        is_rival = not way.startswith(("crashsev", "what", "all roads"))
        return f"{one['later_ksi']:,.{digits}f} {lead * is_rival}".strip().replace("-", "−")

    rows = [
        [
            re.sub(r"crashsev \w+", r"`\g<0>`", way).replace("what", "What", 1)
            if "crashsev" in way
            else way[0].upper() + way[1:],
            *(cell(way, found[name][way], digits) for name, (_, digits) in places.items()),
        ]
        for way in found["york"]
    ]
    return table([heading, *(title for title, _ in places.values())], rows)


def sites(read: Reader) -> str:
    places = {
        "york": ("York, 5 years → the next 3, mean of 7", 1),
        "gb": ("Each British authority, 2015 → 2017", 0),
        "gb_outside_london": ("Those outside London", 0),
    }
    return _beside_rivals(study(read, "sites"), places, "Ranked by")


def corridors(read: Reader) -> str:
    places = {
        "albany": ("Albany, 2014–18 → 2019–23", 0),
        "york": ("York, 2005–12 → 2013–18", 0),
        "gb": ("Each British authority, 2015 → 2017", 0),
    }
    return _beside_rivals(study(read, "corridors"), places, "Chosen by")


def schemes(read: Reader) -> str:
    rows = [
        [
            one["data"][0].upper() + one["data"][1:],
            one["picked_by"],
            f"{one['trials']}",
            *(f"{one[name]:.2f}" for name in ("naive_placebo", "placebo")),
            f"{one['holds_1']:.0%}",
            f"{one['halving']:.2f}",
            f"{one['halving_found']:.0%}",
        ]
        for one in study(read, "before_after")["trials"]
    ]
    placebo = ["Placebo: naive ratio", "Placebo: ratio", "Its interval holds 1"]
    return table(
        ["Data", "Picked by", "Trials", *placebo, "Halving: ratio", "Its interval is below 1"], rows
    )


def experiments(read: Reader) -> str:
    found = study(read, "dbs_adam")
    published = pd.read_csv(ROOT / "src/crashsev/studies/published.csv")
    accuracy = published.query("table == 'table_11' and figure == 'accuracy'").set_index("row")
    rows = []
    for name in (name for name in found["leak_free"] if name.startswith("experiment")):
        leaky, fair = found["as_published"][name], found["leak_free"][name]
        paper = float(accuracy["published"][name]) if name in accuracy.index else ""
        rows.append([f"`{name}`", paper, leaky["accuracy"], fair["accuracy"], fair["ksi_auc"]])
    protocols = ["`as_published` (scores synthetic rows)", "`leak_free`", "`leak_free` KSI ROC-AUC"]
    return table(["Accuracy, five seeds", "Paper", *protocols], rows)


def trial(read: Reader) -> str:
    found, metrics = study(read, "fair_trial"), ("ksi_auc", "balanced_accuracy", "macro_f1")
    rows = [
        [
            f"`{name}`",
            f"`{form}`",
            f"{found[name][form]['best_epoch']:.0f}",
            *(gain(found, name, form, f"adam_matched_to_{form}", metric) for metric in metrics),
        ]
        for name in found["differences"]
        for form in ("dbs_adam", "dbs_adam_algorithm")
    ]
    return table(
        ["Data", "Form", "Epoch kept", "KSI ROC-AUC", "Balanced accuracy", "Macro-F1"], rows
    )


def choices(read: Reader) -> str:
    rows = [
        [
            *(f"`{part}`" for part in name.split("_", 1)),
            f"{scores['best_epoch']:.0f}",
            *(scores[metric] for metric in ("macro_f1", "balanced_accuracy", "ksi_auc")),
        ]
        for name, scores in study(read, "fair_trial")["choices"]["addis"].items()
    ]
    keys = ["`resampling.enn`", "`bilstm.monitor`"]
    return table([*keys, "Epoch kept", "Macro-F1", "Balanced accuracy", "KSI ROC-AUC"], rows)


def meanings(_: Reader) -> str:
    known = dict(zip(Known, ("At the crash", "Either", "Afterwards", "Identifies", "Cannot tell")))
    rows = [
        [f"`{one}`", one.description, known[one.known], "Yes" if one.actionable else "No"]
        for one in Meaning
    ]
    return table(["Meaning", "Holds", "Known", "An authority can act on it"], rows)


def york(read: Reader) -> str:
    found = study(read, "rumc")
    published = pd.read_csv(ROOT / "src/crashsev/studies/published.csv")
    published = published.query("paper == 'rumc' and figure == 'balanced_accuracy'")
    paper = published.set_index(["table", "row"])["published"]
    rows = [
        [
            f"`{model}`",
            float(paper["table_5", model]),
            found[model]["none"]["balanced_accuracy"],
            float(paper["table_8", model]),
            found[model]["undersample"]["balanced_accuracy"],
        ]
        for model in found
    ]
    return table(["Balanced accuracy", "Paper", "Ours", "Paper, undersampled", "Ours"], rows)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(), lambda name: (ROOT / name).read_text()))
