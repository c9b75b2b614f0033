"""`best` per crash, beside `best` per casualty combined to the crash, on the training rows."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd

from crashsev.auditing.leaks import screen
from crashsev.data.loading import load
from crashsev.data.sources import mirror_folder
from crashsev.evaluation.metrics import auc
from crashsev.evaluation.significance import corrected
from crashsev.preprocessing.splitting import folds, split
from crashsev.schema.options import DataOptions
from crashsev.settings.sections import Settings
from crashsev.studies.fits.peers import by_best

FOLDS = 4


def opened(source, **options):
    """The rows that pass the screen, and each one's crash id."""
    source = load(source, DataOptions.among(options))
    data = source.without(screen(source.data)).data
    return data, pd.Series(source.records.table[data.declaration.group[0]].to_pylist())


def south_australian_units(path):
    """Only a crash with an injury lists casualties, so each unit stands for its worst-hurt one."""
    with zipfile.ZipFile(path) as archive:
        crashes, units, hurt = (
            pd.read_csv(archive.open(next(n for n in archive.namelist() if word in n)))
            for word in ("Crash", "Units", "Casualty")
        )
    extent = hurt["Injury Extent"].map({"Admitted to Hospital": 1, "Fatal": 2})
    worst = extent.groupby([hurt["REPORT_ID"], hurt["UND_UNIT_NUMBER"]]).max()
    own = worst.reindex(list(zip(units["REPORT_ID"], units["Unit No"]))).fillna(0).astype(int)
    units["severity"] = np.array(["Slight", "Serious", "Fatal"])[own]
    outcomes = ["Total Cas", "Total Fats", "Total SI", "Total MI", "CSEF Severity"]
    return {"Units": units.drop(columns="No Of Cas"), "Crash": crashes.drop(columns=outcomes)}


def gain(per_crash, per_party):
    (crashes, ids), (parties, crash_of) = per_crash, per_party
    row = pd.Index(ids).get_indexer(crash_of)
    new = [name for name in crashes.inputs if not {name, f"Crash: {name}"} & parties.inputs.keys()]
    parties = replace(parties, inputs=parties.inputs | {n: crashes.inputs[n][row] for n in new})
    train, gaps = split(crashes, Settings().split)[0], []
    for fold in folds(crashes.y[train], crashes.groups[train], FOLDS, seed=1):
        kept, held = (train[side] for side in fold)
        whole = by_best(crashes[kept], crashes[held], Settings())
        each = by_best(parties[np.isin(row, kept)], parties[np.isin(row, held)], Settings())
        escapes = np.bincount(row[np.isin(row, held)], np.log1p(-each), len(crashes))[held]
        gaps.append(auc(crashes.is_ksi[held], -escapes) - auc(crashes.is_ksi[held], whole))
    return corrected(np.array(gaps), 1 / (FOLDS - 1))


if __name__ == "__main__":
    australia = mirror_folder() / "other/south_australia_2019.zip"
    york = mirror_folder() / "york/2005-2016"
    cases = {
        australia: (south_australian_units(australia), "severity"),
        york: (york, "casualty_severity"),
    }
    for source, (parties, target) in cases.items():
        found = gain(opened(source), opened(parties, target=target))
        print(f"{source.name}: {found.difference:+.3f} ({found.low:+.3f} to {found.high:+.3f})")
