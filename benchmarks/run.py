"""Time each feature beside its peer, and print Markdown: `python benchmarks/run.py [SECTION]...`.

Every measurement is a process of its own. Memory is the peak of its largest process.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MIRROR = (ROOT / os.environ.get("CRASHSEV_MIRROR", "../shared/data")).resolve()
GB = {
    "2015": MIRROR / "stats19/2015/Accidents_2015.zip",
    "2017": MIRROR / "stats19/2017/dftRoadSafetyData_Accidents_2017.zip",
}
SCRATCH = tempfile.TemporaryDirectory(prefix="crashsev-bench-")
WORK = Path(SCRATCH.name)


@dataclass
class Measured:
    seconds: float
    megabytes: float
    note: str = ""

    def __str__(self):
        shown = f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"
        shown = f"{self.seconds:,.0f} s" if self.seconds >= 100 else shown
        return f"{shown}, {self.megabytes:,.0f} MB" + (f" ({self.note})" if self.note else "")


def measure(*command, folder=ROOT, fails=False):
    """A command's wall time, unless its last line of output is JSON that gives a time."""
    environment = os.environ | {"CRASHSEV_MIRROR": str(MIRROR), "DVC_NO_ANALYTICS": "1"}
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        measured = {"seconds": time.perf_counter() - start, "megabytes": usage.ru_maxrss / 1024}
        output.seek(0)
        lines = output.read().splitlines()
    if bool(status) != fails:
        sys.exit("\n".join([shlex.join(map(str, command)), *lines[-30:]]))
    own = [json.loads(line) for line in lines if line.startswith(('{"seconds"', '{"note"'))]
    return Measured(**measured | (own[-1] if own else {}))


def case(script, *arguments):
    return measure(sys.executable, ROOT / "benchmarks" / f"{script}.py", *map(str, arguments))


def row(work, ours, peer=None):
    ratio = f"{peer.seconds / ours.seconds:.1f}x" if peer else ""
    print(f"| {work} | {ours} | {peer or ''} | {ratio} |", flush=True)


def side_by_side(work, script, name, *arguments):
    row(work, *(case(script, name, side, *arguments) for side in ("ours", "peer")))


def simulated_csv(rows):
    if not (path := WORK / f"simulated_{rows}.csv").exists():
        case("inputs", "simulated_csv", path, rows)
    return path


def fitted(source, name):
    measured = measure("crashsev", "fit", source, "--out", WORK / name)
    best = json.loads((WORK / name / "metrics.json").read_text())["best"]["none"]
    measured.note = f"macro-F1 {best['macro_f1']:.3f}, ROC-AUC {best['ksi_auc']:.3f}"
    return measured


def bilstm():
    for name in ("addis_casualty", "addis", "york", "simulated_20000"):
        side_by_side(f"One BiLSTM fit, {name}", "networks", "one_fit", name)


def study():
    side_by_side("The optimiser study", "networks", "optimizer_study")


def step():
    for model in ("small_mlp", "bilstm", "transformer"):
        side_by_side(f"A `DBSAdam` step, {model}", "networks", "optimizer_step", model)


def smote_enn():
    for name in ("addis", "simulated_40000", "gb"):
        side_by_side(f"SMOTE-ENN, {name}", "neighbours", "smote_enn", name)


def knn():
    for name in ("york", "addis", "simulated_140000", "gb"):
        side_by_side(f"kNN, {name}", "neighbours", "knn", name)


def reading():
    files = {"2017, zipped": GB["2017"]}
    for copies in (1, 20):
        files[f"2015 × {copies}"] = WORK / f"national_{copies}.csv"
        case("inputs", "repeated_csv", WORK / f"national_{copies}.csv", GB["2015"], copies)
    for name, path in files.items():
        side_by_side(f"Reading and cleaning STATS19, {name}", "files", "read_and_clean", path)


def dft():
    case(
        "inputs",
        "repeated_csv",
        WORK / "dft-road-casualty-statistics-collision-2015.csv",
        GB["2015"],
        64,
    )
    row("One area from a DfT file of 9 million rows", case("files", "dft_extract", WORK))


def autogluon():
    case("inputs", "addis_sides", WORK)
    peer = measure(ROOT / ".venv-peers/bin/python", ROOT / "benchmarks/autogluon_fit.py", WORK)
    row("`crashsev fit`, addis", fitted("addis", "addis"), peer)


def predict():
    fitted(simulated_csv(8000), "small")
    model, out, million = WORK / "small", WORK / "predictions.csv", simulated_csv(10**6)
    for rows in (8000, 10**6):
        ours = measure("crashsev", "predict", model, simulated_csv(rows), "--out", out)
        row(
            f"`crashsev predict`, {rows:,} rows",
            ours,
            case("files", "predict_with_pandas", model, simulated_csv(rows), out),
        )
    row(
        "`crashsev predict`, 10,000,000 rows",
        measure("crashsev", "predict", model, simulated_csv(10**7), "--out", out),
    )
    for rows in (1, 10**6):
        row(
            f"`predict_proba`, {rows:,} rows",
            case("files", "predict_in_python", model, million, rows),
        )


def commands():
    row("`crashsev --help`", measure("crashsev", "--help"))
    bad = ["crashsev", "fit", "york", "--out", WORK / "bad", "-S", "optimizer=adma"]
    row("`crashsev fit`, a bad setting", measure(*bad, fails=True))
    sources = {
        "york": "york",
        "Great Britain 2017": GB["2017"],
        "Brazil": MIRROR / "other/brazil_prf_datatran2020.zip",
    }
    for name, source in sources.items():
        row(f"`crashsev fit`, {name}", fitted(source, "model"))
    one_row = ["files", "predict_in_python", WORK / "wide", MIRROR / "addis/RTA Dataset.csv", 1]
    fitted("addis", "wide")
    row("`predict_proba`, one row of addis", case(*one_row))
    for name, source in {"addis": "addis", "Great Britain 2017": GB["2017"]}.items():
        row(f"`crashsev audit`, {name}", measure("crashsev", "audit", source))


def scale():
    for rows in (10**6, 10**7):
        row(f"`crashsev fit`, {rows:,} simulated rows", fitted(simulated_csv(rows), "large"))


def clone():
    folder = Path(tempfile.mkdtemp(dir=WORK))
    measure("git", "clone", "--quiet", ROOT, folder)
    return lambda command, **options: measure(*shlex.split(command), folder=folder, **options)


def pipeline():
    run = clone()
    row("`dvc repro`, cold", run("dvc repro --force"))
    row("`dvc repro`, nothing to do", run("dvc repro"))
    for name in ("addis", "york"):
        row(
            f"`explain` and `report`, {name}",
            run(f"dvc repro --force --single-item explain@{name} report@{name}"),
        )
    row("`dvc exp run -S optimizer=dbs_adam`", run("dvc exp run -S optimizer=dbs_adam"))
    row("`crashsev compare`", run("crashsev compare"))
    row("`dvc exp run`, a bad value", run("dvc exp run -S optimizer=adma", fails=True))
    row("The stage's own refusal of it", run("python src/stage.py train_bilstm addis", fails=True))


def national():
    row("`dvc exp run`, gb_linked", clone()("dvc exp run -S run=[gb_linked] -S resamplers=[paper]"))


SECTIONS = (
    bilstm,
    study,
    step,
    smote_enn,
    knn,
    reading,
    dft,
    autogluon,
    predict,
    commands,
    scale,
    pipeline,
    national,
)

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"no section {', '.join(unknown)}. Choose from {', '.join(by_name)}.")
    print("| Work | crashsev | Peer | Ratio |\n| --- | --- | --- | --- |")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
