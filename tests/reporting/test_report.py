import csv
import io
import re
import shutil
from collections import Counter

import numpy as np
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
    cli("fit", folder / "<a>.csv", "--out", folder)
    cli("predict", folder, folder / "<a>.csv", "--out", folder / "p.csv", "--explain")
    cli("sites", folder / "<a>.csv", "--out", folder / "s.csv")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, awkward):
    def opened(width, folder=awkward):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.requests, page.errors = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("console", lambda message: page.errors.append(message.text))
        page.goto((folder / "report.html").as_uri())
        return page

    return opened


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
    assert STREET in page.locator("#map title").last.text_content()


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


def test_the_map_zooms_and_pans_with_its_scale(opened):
    page = opened(1280)

    def view():
        return np.array(page.get_attribute("#map svg", "viewBox").split(), float)

    def metres_across():
        number, unit = page.inner_text("#map .scale").split()
        share = float(page.eval_on_selector("#map .scale", "e => parseFloat(e.style.width)")) / 100
        return float(number) * (1000 if unit == "km" else 1) / share

    whole, across = view(), metres_across()
    assert page.locator("#map .place").count() == 14
    assert 30_000 < across < 80_000  # Simulated crashes lie about 5.5 km from their centre.
    page.click("[aria-label='Zoom in']")
    assert (view()[2], metres_across()) == pytest.approx((whole[2] / 2, across / 2), rel=0.01)
    box, before = page.locator("#map svg").bounding_box(), view()
    page.mouse.move(box["x"] + 300, max(box["y"], 0) + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, max(box["y"], 0) + 100)
    page.mouse.up()
    assert view()[0] - before[0] == pytest.approx(100 * before[2] / box["width"], rel=0.02)
    page.click("[data-zoom='0']")
    assert view().tolist() == whole.tolist()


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
    cli("fit", tmp_path / "a.csv", "--out", tmp_path)
    assert "trust it.** The model is not clearly better" in (tmp_path / "report.md").read_text()


def test_a_split_by_date_puts_observed_against_expected_in_the_summary(tmp_path):
    result = crashsev.fit(frame(3000), settings={"split.by": "date", "classical.models": []})
    result.save(tmp_path)
    expected = result.predictions.p_ksi(result.predictions.runs["best", "none"]).sum()
    said = f"{result.test.is_ksi.sum()} were KSI, against the {expected:.0f} that it expected"
    assert said in (tmp_path / "report.md").read_text().split("What to do next")[0]
    assert result.tables["years"]["ksi"].sum() == result.rows.is_ksi.sum()
    assert result.tables["who"].query("year == 'all'")["ksi"].sum() == 2 * result.rows.is_ksi.sum()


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
