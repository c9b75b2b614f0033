import inspect
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import crashsev
from helpers import QUICKLY, cli, frame


@pytest.fixture(scope="module")
def result(fitted):
    return crashsev.fit(pd.read_csv(fitted[0], parse_dates=["date"]), target="severity")


def test_a_data_frame_gives_what_the_command_gives(result, fitted, tmp_path):
    assert result.metrics == json.loads((fitted[1] / "metrics.json").read_text())
    result.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in fitted[1].iterdir()}
    np.testing.assert_array_equal(
        crashsev.load_model(tmp_path).predict_proba(fitted[0]),
        result.model.predict_proba(fitted[0]),
    )
    assert {"g_mean", "mcc"} <= set(result.tables["scores"]["metric"])


def test_the_audit_of_a_frame_is_the_command_s(fitted):
    found = crashsev.audit(pd.read_csv(fitted[0]))
    assert f"{found}\n" == cli("audit", fitted[0])
    assert found.table["kind"].tolist() == [finding.kind for finding in found.findings]


def test_options_take_python_s_values_and_the_user_s_text_stays_text():
    rows = frame(1500).rename(columns={"light": "<script>light"})
    places = rows["severity"].map({"Slight": 0, "Serious": 1, "Fatal": 2})
    rows["severity"] = pd.Categorical.from_codes(places, [3, 2, 1], ordered=True)
    settings = {
        "custom.bayes": {"class": GaussianNB, "label": "<script>Bayes"},
        "classical.models": ["bayes"],
        "best.candidates": ["ridge", "bayes"],
    }
    made = crashsev.fit(
        rows, target="severity", ksi=2, exclude="<script>light", settings=QUICKLY | settings
    )
    assert made.model.classes == ["3", "2", "1"]
    assert "bayes" in made.metrics
    assert "<script>Bayes" in repr(made)
    audited = crashsev.audit(rows.assign(**{"<script>injury": 1}), target="severity", ksi=2)
    for shown in (made, audited):
        assert "<script>" not in shown._repr_html_()
    assert "&lt;script&gt;light" in made._repr_html_()


def test_a_saved_model_and_its_report_hold_no_path_of_this_machine(fitted):
    with zipfile.ZipFile(fitted[1] / "model.zip") as archive:
        texts = [archive.read(name) for name in archive.namelist()]
    texts += [(fitted[1] / name).read_bytes() for name in ("report.html", "report.md")]
    assert not any(fitted[0].parent.name.encode() in text for text in texts)
    assert b"crashsev fit crashes.csv --out model" in texts[-2]


def test_a_fit_that_does_not_converge_says_so_in_the_report(tmp_path):
    settings = {
        "custom.hasty": {"base": "logistic", "params": {"max_iter": 1}},
        "classical.models": ["hasty"],
    }
    with pytest.warns(UserWarning, match="hasty: .*did not converge"):
        crashsev.fit(frame(1000), settings=QUICKLY | settings).save(tmp_path)
    assert "did not converge" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", crashsev.__all__)
def test_every_public_name_documents_its_arguments_and_has_an_example(name):
    public = getattr(crashsev, name)
    text = inspect.getdoc(public)
    assert "Examples\n--------\n>>> " in text
    if name not in ("Audit", "Model") and not name.endswith("Result"):  # Users construct none.
        documented = {
            word.strip()
            for line in text.splitlines()
            if not line.startswith(" ")
            for word in line.partition(" : ")[0].split(",")
        }
        assert set(inspect.signature(public).parameters) <= documented


def test_a_result_shows_its_figures_in_a_notebook(result):
    assert {"roc", "calibration"} <= result.figures.keys()
    assert result._repr_html_().count('<img src="data:image/png;base64,iVBOR') == len(
        result.figures
    )


def test_shap_values_name_their_row_and_add_up_to_the_model_s_log_odds():
    rows = frame(2000).assign(plate=[f"AB{i:05}" for i in range(2000)])
    rows.loc[:99, "severity"] = ""  # These are set aside, so later rows change their places.
    result = crashsev.fit(rows, settings={"split.test_size": 0.2, "classical.models": []})
    shap = result.tables["shap"]
    assert "plate" not in shap
    assert shap["crash_id"].tolist() == rows["crash_id"][shap["row"] - 1].tolist()
    for name in ("light", "speed_limit"):
        own = shap[shap["field"] == name]
        assert own["value"].tolist() == rows[name][own["row"] - 1].tolist()
    by_row = shap.groupby("row")
    p_ksi = 1 - result.model.predict_proba(rows.loc[by_row.size().index - 1])[:, 0]
    total = by_row["shap"].sum() + by_row["base_value"].first()
    np.testing.assert_allclose(total, np.log(p_ksi / (1 - p_ksi)), atol=1e-4)
    remainder = shap["shap"][shap["field"] == "(remainder)"]
    assert remainder.std() < 0.25 * total.std()
