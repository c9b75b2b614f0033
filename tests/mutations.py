"""Break each promise in a copy of the project, and check that the test that guards it fails.

`make mutate` runs this. An argument limits it to the promises with that word in them.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
UNALTERED = "test_test_rows.py::test_altering_the_test_rows_changes_no_model"
STAGES, FIT = f"{UNALTERED}[through_the_stages-date]", f"{UNALTERED}[through_fit-date]"
VALIDATING = "test_test_rows.py -k validation_rows"


class Mutation(NamedTuple):
    broken: str
    file: str
    old: str
    new: str
    test: str


MUTATIONS = [
    Mutation(
        "`best` is fitted on the test rows, in the stages",
        "models/best.py",
        "fit_best(train, settings, borrowed)",
        "fit_best(test, settings, borrowed)",
        STAGES,
    ),
    Mutation(
        "`best` is fitted on all rows, in `fit`",
        "pipeline/trials.py",
        "train_all(final, test,",
        "train_all(screened.data, test,",
        FIT,
    ),
    Mutation(
        "`best` is calibrated on the test rows",
        "models/best.py",
        "    p = best.predict_proba(",
        "    best = best.recalibrated(best.raw_probabilities(test.inputs), test)\n"
        "    p = best.predict_proba(",
        FIT,
    ),
    Mutation(
        "the side-by-side models see the test rows",
        "pipeline/training.py",
        "train, _ = train_test(",
        "_, train = train_test(",
        STAGES,
    ),
    Mutation(
        "test rows decide which columns are left out",
        "pipeline/run.py",
        "screen(source.data[plan.final])",
        "screen(source.data[plan.tested])",
        FIT,
    ),
    Mutation(
        "a validation run scores the test rows",
        "preprocessing/splitting.py",
        "return train[kept], train[held]",
        "return train[kept], test",
        VALIDATING,
    ),
    Mutation(
        "a validation run audits the test rows",
        "pipeline/explaining.py",
        "source[visible(source.data, settings.split)]",
        "source",
        VALIDATING,
    ),
    Mutation(
        "a comparison on validation rows gets the test rows",
        "studies/study.py",
        "return data[train], variant",
        "return data, variant",
        "studies/test_studies.py -k validation_rows",
    ),
    Mutation(
        "a crash lies on both sides of the split",
        "preprocessing/splitting.py",
        "stratified(data.y, data.groups, share,",
        "stratified(data.y, np.arange(len(data)), share,",
        "test_promises.py::test_with_shuffled_labels_every_model_scores_at_chance[simulated]",
    ),
    Mutation(
        "a crash lies on both sides of `best`'s folds",
        "models/stacking.py",
        "folds(sample.y, sample.groups,",
        "folds(sample.y, np.arange(len(sample)),",
        "test_promises.py -k weighed_on_crashes",
    ),
    Mutation(
        "early stopping watches crashes that are trained on",
        "preprocessing/prepared.py",
        "stratified(train.y, train.groups,",
        "stratified(train.y, np.arange(len(train)),",
        "test_promises.py -k validation_rows_are_real",
    ),
    Mutation(
        "`best` is not calibrated",
        "models/calibration.py",
        "cls(best.x[:m], best.x[m:])",
        "cls(start[:m], start[m:])",
        "test_promises.py::test_best_is_calibrated_and_close_to_the_true_model[undersample]",
    ),
    Mutation(
        "rows are borrowed from the future",
        "models/best.py",
        "rows[rows.date <= np.nanmax(train.date)]",
        "rows",
        "test_promises.py -k never_takes_from_the_future",
    ),
    Mutation(
        "a saved model holds rare levels",
        "models/stacking.py",
        "rows.without_rare_levels()",
        "rows",
        "test_privacy.py -k planted_strings",
    ),
    Mutation(
        "the largest findings are not shrunk",
        "effects/shrinkage.py",
        "(weights * means).sum(1)",
        "estimates",
        "effects/test_effects.py -k true_to_size",
    ),
    Mutation(
        "columns that give the target away are kept",
        "auditing/leaks.py",
        "next(columns.faults(name), None)",
        "None",
        "cli/test_fit.py -k leaks_are_left_out",
    ),
    Mutation(
        "a fold trains on the rows that it scores",
        "pipeline/trials.py",
        "train_all(train.data[kept],",
        "train_all(train.data,",
        "api/test_small_files.py -k each_fold",
    ),
    Mutation(
        "a row's rate holds its own outcome",
        "preprocessing/target_encoding.py",
        "means(kept)",
        "means(np.arange(len(rows)))",
        "preprocessing/test_target_encoding.py -k own_crash",
    ),
    Mutation(
        "copies of a row lie on both sides",
        "data/deriving.py",
        "groups = copies.joined(data.groups, *pairs)",
        "groups = data.groups",
        "auditing/test_leaks.py -k copies_stay",
    ),
    Mutation(
        "a convex model is fitted in float32",
        "models/fitting.py",
        "else X.astype(float)",
        "else X",
        "models/test_contract.py -k order_of_its_rows",
    ),
    Mutation(
        "a fit's warnings are lost",
        "support/errors.py",
        "for one in caught}",
        "for one in []}",
        "models/test_contract.py -k does_not_converge",
    ),
    Mutation(
        "intervals over splits are not corrected",
        "evaluation/significance.py",
        "1 / n + test_per_train",
        "1 / n",
        "evaluation/test_comparison.py -k seldom_finds",
    ),
    Mutation(
        "the gate passes a broken model",
        "evaluation/comparison.py",
        "is_clear = self.p <",
        "is_clear = 1 <",
        "evaluation/test_comparison.py -k always_called_worse",
    ),
    Mutation(
        "a stored attribute is renamed",
        "models/boosting.py",
        "trees_",
        "forest_",
        "models/test_storage.py -k opens_whole",
    ),
    Mutation(
        "a saved model may name any code",
        "models/foreign.py",
        "trusted=_TRUSTED",
        "trusted=io.get_untrusted_types(data=data)",
        "models/test_storage.py -k cannot_name",
    ),
    Mutation(
        "a saved model holds the user's paths",
        "models/saved_model.py",
        ".without_paths()",
        "",
        "api/test_notebook.py -k no_path",
    ),
    Mutation(
        "`fit` replaces other people's files",
        "io/ownership.py",
        "if theirs :=",
        "if theirs := [] and",
        "cli/test_fit.py -k never_replaced",
    ),
    Mutation(
        "a user's text runs as a formula",
        "io/files.py",
        "and not is_number",
        "and False",
        "reporting/test_report.py",
    ),
    Mutation(
        "a stage reads settings that it does not declare",
        "pipeline/stage.py",
        "params.restricted_to(",
        "(lambda _: params)(",
        "pipeline/test_stages.py -k lack_a_setting",
    ),
    Mutation(
        "a network's rounding depends on the processor",
        "support/process.py",
        "os.environ.update(_AVX2)",
        "pass",
        "pipeline/test_stages.py -k instruction_set",
    ),
    Mutation(
        "a seed margin is used for another model",
        "evaluation/comparison.py",
        '_signature(found) in entry.get("fits", [])',
        "entry",
        "evaluation/test_comparison.py -k another_model",
    ),
]


def is_caught(mutation, copy):
    source = copy / "src/crashsev" / mutation.file
    whole = source.read_text()
    assert mutation.old in whole, f"{mutation.file} has lost the line for: {mutation.broken}"
    source.write_text(whole.replace(mutation.old, mutation.new))
    command = [sys.executable, "-B", "-m", "pytest", "-x", *f"tests/{mutation.test}".split()]
    done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    source.write_text(whole)
    # An error would show only that the mutation does not run.
    return done.returncode == 1 and any(
        sign in done.stdout
        for sign in ("AssertionError", "E   assert", "E       assert", "DID NOT", "is damaged")
    )


if __name__ == "__main__":
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        names = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
        for name in names:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path(folder, name))
        for mutation in MUTATIONS:
            if all(word in mutation.broken for word in sys.argv[1:]):
                caught = is_caught(mutation, Path(folder))
                missed += not caught
                print("caught" if caught else "MISSED", mutation.broken, sep="  ", flush=True)
    sys.exit(missed)
