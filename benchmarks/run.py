"""Time each feature beside its peer, and print Markdown: `python benchmarks/run.py [SECTION]...`"""

import json
import shlex
import shutil
import sys
from functools import partial

from measuring import MIRROR, RELEASE, ROOT, WORK, Measured, case, clone, in_turn, measure, row

GB = {
    "2015": MIRROR / "stats19/2015/Accidents_2015.zip",
    "2017": MIRROR / "stats19/2017/dftRoadSafetyData_Accidents_2017.zip",
}
SMALL, LARGE = 3000, 300_000


def side_by_side(work, script, name, *arguments, runs=1):
    sides = (partial(case, script, name, side, *arguments) for side in ("ours", "peer"))
    row(work, *in_turn(runs, *sides))


def beside_the_release(work, side, runs=3):
    ours, theirs = in_turn(runs, side, partial(side, released=True))
    row(f"{work}, beside `{RELEASE}`", ours, theirs)
    return ours, theirs


def simulated_csv(rows):
    if not (path := WORK / f"simulated_{rows}.csv").exists():
        case("inputs", "simulated_csv", path, rows)
    return path


def fitted(source, *options, released=False):
    shutil.rmtree(out := WORK / "fitted", ignore_errors=True)
    measured = measure("crashsev", "fit", source, "--out", out, *options, released=released)
    best = json.loads((out / "metrics.json").read_text())["best"]["none"]
    measured.note = f"ROC-AUC {best['ksi_auc']:.3f}"
    return measured


def model_of(source, name):
    if not (WORK / name).exists():
        measure("crashsev", "fit", source, "--out", WORK / name)
    return WORK / name


def loop():
    """Each run is in a new clone, as DVC would otherwise restore its results."""

    def cold_then_experiment(revision):
        folder = clone(revision)
        commands = "dvc repro --force", "dvc exp run -S optimizer=dbs_adam"
        return [measure(*command.split(), folder=folder) for command in commands]

    runs = [(cold_then_experiment("HEAD"), cold_then_experiment(RELEASE)) for _ in range(3)]
    for step, work in enumerate(["A cold `dvc repro`", "`dvc exp run -S optimizer=dbs_adam`"]):
        sides = ([run[step] for run in side] for side in zip(*runs))
        medians = (sorted(side, key=lambda one: one.seconds)[1] for side in sides)
        row(f"{work}, beside `{RELEASE}`", *medians)


def best():
    """It needs the `peers` extra."""
    (folder := WORK / "sources").mkdir()
    case("blending", "save_sources", folder)
    pairs = []
    for path in sorted(folder.iterdir()):
        pairs.append([case("blending", side, path) for side in ("best", "catboost")])
        row(f"`best` on {path.stem}, beside CatBoost", *pairs[-1])
    sides = (
        Measured(sum(one.seconds for one in side), max(one.megabytes for one in side))
        for side in zip(*pairs)
    )
    row("`best` on all the real sources, beside CatBoost", *sides)


def small_files():
    sources = {"york": "york", "addis": "addis", "Leeds": MIRROR / "other/leeds_2009.csv"}
    sources |= {"Montgomery": MIRROR / "other/montgomery_non_motorists.csv"}
    for name, source in (sources | {"1,000 simulated rows": simulated_csv(1000)}).items():
        beside_the_release(f"`crashsev fit`, {name}", partial(fitted, source))


def national():
    row("`crashsev fit`, Great Britain 2017", fitted(GB["2017"]))
    row("`crashsev audit`, Great Britain 2017", measure("crashsev", "audit", GB["2017"]))
    year = MIRROR / "stats19/2017"
    ours, _ = beside_the_release("`crashsev fit`, three national tables", partial(fitted, year))
    row("The same, beside pandas merges and one LightGBM", ours, case("merges", year))


def plan():
    """Here the peer is `sites` on the same records."""
    albany = [*MIRROR.glob("albany/*.zip")]
    areas = {"york": ["york"], "Albany": albany, "Great Britain 2017": [GB["2017"]]}
    opened = {"york": "2012-01-01", "Albany": "2019-01-01", "Great Britain 2017": "2017-07-01"}
    for name, source in areas.items():
        out, places = ["--out", WORK / "plan.csv", "--force"], WORK / "places.csv"
        sites = measure("crashsev", "sites", *source, "--out", places, "--force")
        roads = ["--roads", MIRROR / "albany/roads.gpkg"] * (name == "Albany")
        row(
            f"`crashsev corridors`, {name}",
            measure("crashsev", "corridors", *source, *roads, *out),
            sites,
        )
        header, *rows = places.read_text().splitlines()
        (schemes := WORK / "schemes.csv").write_text(
            "\n".join([f"{header},opened", *(f"{one},{opened[name]}" for one in rows)])
        )
        judged = measure("crashsev", "before-after", *source, "--schemes", schemes, *out)
        row(f"`crashsev before-after`, {name}", judged, sites)
        in_python = partial(case, "notebook", "planned", schemes, *source)
        for function in () if roads else ("corridors", "before_after"):
            row(f"`crashsev.{function}`, {name}", in_python(function), in_python("sites"))


def formats():
    """The same simulated rows in each. The second figure is for the larger file."""
    for suffix in (".csv", ".parquet", ".dta", ".sav", ".geojson", ".gpkg", ".shp"):
        paths = [WORK / f"format_{rows}{suffix}" for rows in (SMALL, LARGE)]
        for rows, path in zip((SMALL, LARGE), paths):
            case("inputs", "saved_as", simulated_csv(rows), path)
        out = ["--out", WORK / "dataset.yaml", "--force"]
        row(f"`crashsev init`, `{suffix}`", *(measure("crashsev", "init", p, *out) for p in paths))
        row(f"Loading in Python, `{suffix}`", *(case("notebook", "link", p) for p in paths))


def predict():
    model, out = model_of(simulated_csv(8000), "small"), WORK / "predictions"
    sizes = {".csv": 10**6, ".csv.gz": LARGE, ".parquet": LARGE, ".xlsx": 10**5, ".geojson": LARGE}
    for suffix, large in sizes.items():
        for rows in (SMALL, large):
            source, target = simulated_csv(rows), f"{out}{suffix}"
            ours = partial(
                measure, "crashsev", "predict", model, source, "--out", target, "--force"
            )
            peer = partial(case, "files", "predict_with_pandas", model, source, target)
            sides = [ours] if suffix == ".geojson" else [ours, peer]
            runs = 3 if suffix == ".csv" else 1
            row(f"`crashsev predict`, {rows:,} rows to `{suffix}`", *in_turn(runs, *sides))


def bilstm():
    for name in ("addis_casualty", "addis", "york", "simulated_20000"):
        side_by_side(f"One BiLSTM fit, {name}", "networks", "one_fit", name, runs=5)


def study():
    side_by_side("The optimiser study", "networks", "optimizer_study")


def step():
    for model in ("small_mlp", "bilstm", "transformer"):
        side_by_side(f"A `DBSAdam` step, {model}", "networks", "optimizer_step", model)


def logit():
    fit = partial(case, "logits", "fit")
    for kind, random in (("binary", 3), ("binary", 6), ("multinomial", 3)):
        work, peer = f"`crashsev.logit`, {kind}, {random} random", fit("peer", kind, random)
        row(f"{work}, beside xlogit", fit("ours", kind, random), peer)
        row(f"{work}, with its tests and marginal effects", fit("tables", kind, random), peer)
    row(
        "An ordered logit, beside a binary one", fit("ours", "ordered", 3), fit("ours", "binary", 3)
    )
    for side, work in (("ours", "A binary logit"), ("tables", "With its tests and effects")):
        sizes = (fit(side, "binary", 3, rows) for rows in (17_000, 170_000))
        row(f"{work}, 17,000 rows and 170,000", *sizes)
    terms = "light_conditions + urban_or_rural_area + speed_limit + road_user_age + road_user_role"
    for name, source in {
        "york_linked": "york_linked",
        "Great Britain 2017": GB["2017"].parent,
    }.items():
        options = ["--terms", terms, "--kind", "ordered", "--random", "speed_limit"]
        out = ["--out", WORK / "logit", "--force"]
        row(f"`crashsev logit`, {name}", measure("crashsev", "logit", source, *options, *out))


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
        work = f"Reading and cleaning STATS19, {name}"
        sides = (
            partial(case, "files", side, path) for side in ("read_and_clean", "read_with_pandas")
        )
        row(f"{work}, beside pandas", *in_turn(3, *sides))


def dft():
    published = WORK / "dft-road-casualty-statistics-collision-2015.csv"
    case("inputs", "repeated_csv", published, GB["2015"], 64)
    row("One area from a DfT file of 9 million rows", case("files", "dft_extract", WORK))


def autogluon():
    case("inputs", "addis_sides", WORK)
    peer = measure(ROOT / ".venv-peers/bin/python", ROOT / "benchmarks/autogluon_fit.py", WORK)
    row("`crashsev fit`, addis", fitted("addis", "-S", "split.test_size=0.2"), peer)


def commands():
    row("`crashsev --help`", measure("crashsev", "--help"))
    bad = ["crashsev", "fit", "york", "--out", WORK / "bad", "-S", "optimizer=adma"]
    row("`crashsev fit`, a bad setting", measure(*bad, fails=True))
    row("`crashsev audit`, york", measure("crashsev", "audit", "york"))
    for name, source in {"york": "york", "Great Britain 2017": GB["2017"]}.items():
        out = ["--out", WORK / "sites.csv"]
        row(f"`crashsev sites`, {name}", measure("crashsev", "sites", source, *out))
    model = model_of(simulated_csv(8000), "small")
    own = "custom.own.class=sklearn.ensemble.HistGradientBoostingClassifier"
    for rows in (SMALL, LARGE):
        source = simulated_csv(rows)
        row(f"`crashsev evaluate`, {rows:,} rows", measure("crashsev", "evaluate", model, source))
        with_own = fitted(source, "-S", own, "-S", "best.candidates=[ridge, own]")
        row(f"`crashsev fit` with a custom candidate, {rows:,} rows", with_own)


def notebook():
    for rows in (SMALL, LARGE):
        for name, title in (("fit", "crashsev.fit"), ("classifier", "SeverityClassifier.fit")):
            row(f"`{title}`, {rows:,} rows", case("notebook", name, simulated_csv(rows)))
    model = model_of(simulated_csv(8000), "small")
    row(
        "`predict_proba`, 1 million rows",
        case("files", "predict_in_python", model, simulated_csv(10**6), 10**6),
    )


def one_row():
    def scored(released=False):
        if not (model := WORK / f"one_row_{released}").exists():
            measure("crashsev", "fit", simulated_csv(8000), "--out", model, released=released)
        return case("files", "predict_in_python", model, simulated_csv(8000), 1, released=released)

    beside_the_release("`predict_proba`, one row", scored)


def scale():
    """Here the peer is the same work on ten times the rows."""

    def linking(rows):
        case("inputs", "linked_csvs", folder := WORK / f"linked_{rows}", rows)
        return case("notebook", "link", folder)

    def command(*words):
        out = ["--out", WORK / "scaled.csv", "--force"]
        return lambda rows: measure("crashsev", *words, simulated_csv(rows), *out)

    works = {
        "`crashsev fit`": lambda rows: fitted(simulated_csv(rows)),
        "`crashsev predict`": command("predict", model_of(simulated_csv(8000), "small")),
        "`crashsev sites`": command("sites"),
        "Finding keys and linking": linking,
        "The search for copies": partial(case, "notebook", "copies"),
    }
    for work, on in works.items():
        row(f"{work}, 200,000 rows and 2 million", on(200_000), on(2_000_000))


def wide():
    """Here the peer is the same work on ten times the columns."""
    for columns in (100, 1000):
        case("inputs", "wide_csv", WORK / f"wide_{columns}.csv", columns)
    sides = (fitted(WORK / f"wide_{columns}.csv") for columns in (100, 1000))
    row("`crashsev fit`, 1,500 rows by 100 columns and by 1,000", *sides)


def pipeline():
    folder = clone()

    def run(command, **options):
        return measure(*shlex.split(command), folder=folder, **options)

    run("dvc repro")
    row("`dvc repro`, nothing to do", run("dvc repro"))
    run("dvc exp run -S optimizer=dbs_adam")
    row("`crashsev compare`", run("crashsev compare"))
    row("`dvc exp run`, a bad value", run("dvc exp run -S optimizer=adma", fails=True))
    run("git checkout params.yaml")
    row("`dvc exp run`, gb_linked", run("dvc exp run -S run=[gb_linked] -S resamplers=[paper]"))


SECTIONS = [loop, best, small_files, national, plan, formats, predict, bilstm, study, step]
SECTIONS += [smote_enn, knn, reading, logit, dft, autogluon, commands, notebook, one_row, scale]
SECTIONS += [wide, pipeline]

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"no section {', '.join(unknown)}. Choose from {', '.join(by_name)}.")
    print("| Work | crashsev | Peer | Ratio |\n| --- | --- | --- | --- |")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
