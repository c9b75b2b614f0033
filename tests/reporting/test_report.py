import csv
import re
import shutil

import numpy as np
import pytest

from crashsev.support.files import spreadsheet_safe
from helpers import cli, frame

AWKWARD = {
    "Motorcyclist": "<img src=x id=injected> [a](b) | $x$",
    "Cyclist": 'ብስክሌት, {two} "wheels"',
    "Pedestrian": "=1+1",
}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A model whose file has markup, formulas and Amharic in its headers, levels and classes."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = frame(3000).replace(AWKWARD | {"Slight": "@<b>slight", "Serious": "+serious"})
    rows.rename(columns={"road_user": "=<i id=injected>user"}).to_csv(
        folder / "<a>.csv", index=False
    )
    cli("fit", folder / "<a>.csv", "--out", folder)
    cli("predict", folder, folder / "<a>.csv", "--out", folder / "p.csv", "--explain")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_works_offline_at_any_width_and_shows_text_as_typed(width, browser, awkward):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((awkward / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not errors
    assert page.eval_on_selector_all("h2", "all => all.map(h => h.id)") == [
        "data",
        "models",
        "associations",
        "weakness",
        "map",
        "card",
    ]
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#injected").count() == 0
    assert all(level in page.inner_text("body") for level in AWKWARD.values())
    assert 2 < len(re.findall(rb"/Type /Page\b", page.pdf())) < 15


def test_no_cell_is_a_formula_and_markdown_has_no_markup_from_the_file(awkward):
    with (awkward / "p.csv").open() as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert "'+serious" in cells
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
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
    assert "That is clearly better than guessing" in page
    assert page.count("associations, given that a crash happened") == 1
    assert not re.search(r"\bnan\b|road_user", re.sub(r"base64,[^\"]*", "", page))
    assert len(page) < 3e6


def test_a_model_that_only_guesses_says_so_first(tmp_path):
    rows = frame(600).drop(columns=["latitude", "date"])
    rows["severity"] = np.where(rows["crash_id"].astype(int) % 5, "Slight", "Serious")
    rows.to_csv(tmp_path / "a.csv", index=False)
    cli("fit", tmp_path / "a.csv", "--out", tmp_path)
    assert (
        (tmp_path / "report.md")
        .read_text()
        .split("\n\n")[1]
        .startswith("The model is not clearly better")
    )
