import csv
import io
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import crashsev
from crashsev.io.files import spreadsheet_safe
from helpers import cli, frame, town

AWKWARD = {
    "Motorcyclist": "<img src=x id=injected> [a](b) | $x$",
    "Cyclist": 'ብስክሌት, {two} "wheels"',
    "Pedestrian": "=1+1",
}
STREET = "=</title><b id=injected>"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A model whose file has markup, formulas and Amharic in its headers, levels and classes."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = frame(3000).replace(AWKWARD | {"Slight": "@<b>slight", "Serious": "+serious"})
    rows["street"] = STREET + rows["latitude"].str[:5]
    rows.rename(columns={"road_user": "=<i id=injected>user"}).to_csv(
        folder / "<a>.csv", index=False
    )
    cli("fit", folder / "<a>.csv", "--out", folder, "-S", "split.test_size=0.3")
    cli("predict", folder, folder / "<a>.csv", "--out", folder / "p.csv", "--explain")
    cli("sites", folder / "<a>.csv", "--out", folder / "s.csv")
    return folder


@pytest.fixture
def opened(browse, awkward):
    return lambda width, folder=awkward: browse(folder / "report.html", width)


def test_the_page_works_offline_and_shows_text_as_typed(opened):
    page = opened(1280)
    assert [url for url in page.requests if not url.startswith("data:")] == [page.url]
    assert not page.errors
    sections = page.eval_on_selector_all("h2", "all => all.map(h => h.id)")
    assert sections == ["places", "conditions", "who", "trust", "data", "models", "card"]
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 5
    assert page.locator("#injected").count() == 0
    page.eval_on_selector_all("details", "all => all.forEach(d => d.open = true)")
    assert all(level in page.inner_text("body") for level in AWKWARD.values())
    assert STREET in page.locator("#map .pin").last.get_attribute("title")


def test_on_a_phone_no_figure_is_cut_off_or_parted_from_its_row_s_name(opened):
    page = opened(390)
    page.eval_on_selector_all("details", "all => all.forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    faults = page.eval_on_selector_all(
        "tbody td",
        """all => all.filter(td => {
            const cell = td.getBoundingClientRect(), name = td.parentNode.firstElementChild;
            const own = name.getBoundingClientRect();
            return !cell.width || cell.left < 0 || cell.right > 390
                || td.scrollWidth > cell.width + 1 || !own.width || cell.top - own.bottom > 150;
        }).map(td => td.innerText)""",
    )
    assert page.locator("tbody td").count() > 300
    assert faults == []


def test_the_pdf_holds_every_table(opened):
    page = opened(1280)
    cells = page.eval_on_selector_all("tbody td", "all => all.map(td => td.textContent)")
    sheets = PdfReader(io.BytesIO(page.pdf())).pages
    printed, shown = (
        Counter(re.findall(r"\d+(?:[.,]\d+)*", " ".join(texts)))
        for texts in ([sheet.extract_text() for sheet in sheets], cells)
    )
    assert shown.total() > 500
    assert not shown - printed


def test_the_printed_report_keeps_the_part_for_the_analyst(opened):
    printed = " ".join(
        one.extract_text() for one in PdfReader(io.BytesIO(opened(1280).pdf())).pages
    )
    assert "For the analyst" in printed
    assert "Data checksums" in printed


def test_the_table_of_conditions_has_one_plain_value_in_each_cell(opened):
    lines = opened(1280).inner_text("table.conditions").splitlines()
    table = pd.read_csv(io.StringIO("\n".join(lines)), sep="\t", quoting=csv.QUOTE_NONE)
    assert len(table) == len(lines) - 1 > 0
    assert list(table.iloc[:, 3:].select_dtypes("number")) == [
        "Vehicles",
        "KSI",
        "Change in risk, points",
        "Low",
        "High",
    ]
    assert not [cell for line in lines for cell in line.split("\t") if re.match(r"[=+@]", cell)]


def test_the_blend_s_shares_add_up_and_each_threshold_finds_about_its_aim(fitted):
    shares = re.findall(r"(\d+)% of the blend", (fitted[1] / "report.html").read_text())
    assert sum(map(int, shares)) == pytest.approx(100, abs=1)
    found = pd.read_csv(fitted[1] / "explanations/thresholds.csv", index_col="aim")
    assert (found["found"] / found["ksi"])[["50%", "80%"]].tolist() == pytest.approx(
        [0.5, 0.8], abs=0.04
    )


def test_the_first_screen_is_plain_and_no_option_or_library_reaches_the_reader(opened, fitted):
    page = opened(1280, fitted[1])
    assert len(page.inner_text("#summary").split()) < 220
    page.eval_on_selector_all("details:not(.analyst)", "all => all.forEach(d => d.open = true)")
    words = page.inner_text("body")
    assert not re.findall(
        r"(?i)\s--\w+|lightgbm|scikit|numpy|/tmp/|road_user|\bnan\b|serious case", words
    )
    for said in ("with seed 0", "The threshold in use", "Find 80%", "Crash id", "What was checked"):
        assert said in words


def test_no_cell_is_a_formula_and_markdown_has_no_markup_from_the_file(awkward):
    exports = [path for path in awkward.rglob("*.csv") if path.name != "<a>.csv"]
    assert {"p.csv", "s.csv", "odds_ratios.csv", "scores.csv"} <= {path.name for path in exports}
    cells = {
        c for path in exports for row in csv.reader(io.StringIO(path.read_text())) for c in row
    }
    assert r"\$x\$" in (awkward / "explanations/coefficients.tex").read_text()
    assert "'+serious" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]
    assert not re.search(r"(?<!\\)<", (awkward / "report.md").read_text())
    assert [spreadsheet_safe(cell) for cell in ("-1.5", "-1+1", "")] == ["-1.5", "'-1+1", ""]


def test_the_answer_is_made_from_the_numbers(fitted):
    page = (fitted[1] / "report.html").read_text()
    recall = float(
        re.search(
            r'"best".*?"ksi_recall": ([\d.]+)', (fitted[1] / "metrics.json").read_text(), re.S
        )[1]
    )
    assert f"it finds {100 * recall:.0f} " in page
    assert "The model is clearly better than guessing" in page
    assert "free of" not in page
    assert page.count("associations, given that a crash happened") == 1
    assert len(page) < 3e6


def test_a_model_that_only_guesses_says_so_first(tmp_path):
    rows = frame(600).drop(columns=["latitude", "date"])
    rows["severity"] = np.where(rows["crash_id"].astype(int) % 5, "Slight", "Serious")
    rows.to_csv(tmp_path / "a.csv", index=False)
    cli("fit", tmp_path / "a.csv", "--out", tmp_path, "-S", "best.candidates=[ridge]")
    assert "trust it.** The model is not clearly better" in (tmp_path / "report.md").read_text()


def test_a_split_by_date_puts_observed_against_expected_in_the_summary(tmp_path):
    result = crashsev.fit(frame(3000), settings={"split.by": "date", "classical.models": []})
    result.save(tmp_path)
    expected = result.predictions.p_ksi(result.predictions.runs["best", "none"]).sum()
    said = f"{result.test.is_ksi.sum()} were KSI, against the {expected:.0f} that it expected"
    assert said in (tmp_path / "report.md").read_text().split("What to do next")[0]
    assert result.tables["years"]["ksi"].sum() == result.rows.is_ksi.sum()
    assert result.tables["who"].query("year == 'all'")["ksi"].sum() == 2 * result.rows.is_ksi.sum()


@pytest.mark.slow
def test_the_adjusted_trend_stands_beside_the_recorded_one(mirror, tmp_path):
    source = mirror / "stats19/headers/collision_2025_header.csv"
    result = crashsev.fit(source, settings={"best.candidates": ["ridge"], "classical.models": []})
    year = result.tables["years"].set_index("year").loc[2011]
    assert year["adjusted_ksi"] / year["rows"] == pytest.approx(0.204, abs=0.001)
    result.save(tmp_path)
    assert "from a list of injuries in 2016" in (tmp_path / "report.html").read_text()


def test_the_first_screen_s_rates_and_shares_are_those_of_a_cross_tab(tmp_path):
    rows = town(1500)
    result = crashsev.fit(rows, settings={"best.candidates": ["ridge"], "classical.models": []})
    result.save(tmp_path)
    said = (tmp_path / "report.md").read_text()
    dark, day = (rows["severity"] != "Slight").groupby(rows["light"]).mean()
    assert re.search(f"light is “Dark”, {dark:.0%} of crashes were KSI, against {day:.0%}", said)
    risk = result.predictions.p_ksi(result.predictions.runs["best", "none"])
    found = result.test.is_ksi[np.argsort(-risk)].cumsum() / result.test.is_ksi.sum()
    assert f"hold {found[149]:.0%} of the KSI, and the riskiest 20% hold {found[299]:.0%}" in said
    assert "That setting flags nearly everything" in said
