"""The brief, and the map that it shares with the report."""

import io
import json
import re
from itertools import combinations

import pytest
from pypdf import PdfReader

import crashsev
from crashsev.safety.title import title
from helpers import QUICK_FIT, cli, grid_town, opened, town

AWKWARD = "</script><img src=x id=injected> and a very long name for a road, which runs on and on"
PAGES = ["brief.html", "report.html"]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder, (rows, roads) = tmp_path_factory.mktemp("my_folder"), grid_town()
    rows.loc[(rows["light"] == "Dark") & (rows.index % 6 == 0), "severity"] = "Serious"
    rows.assign(district="WESTBY").to_csv(folder / "a.csv", index=False)
    (folder / "r.geojson").write_text(json.dumps(roads).replace("Street", AWKWARD))
    cli("fit", folder / "a.csv", "--roads", folder / "r.geojson", "--out", folder, *QUICK_FIT)
    return folder, rows


def test_it_answers_in_plain_words_with_the_figures_of_plain_pandas(plan, browse):
    (folder, rows), page = plan, browse(plan[0] / "brief.html")
    words, counts = " ".join(page.inner_text("body").split()), rows["severity"].value_counts()
    assert page.title() == "Road safety in Westby, 2015–2020"
    assert f"{counts['Fatal']} fatal crashes {counts['Serious']} other crashes" in words
    dark, day = (rows["severity"] != "Slight").groupby(rows["light"]).mean()
    assert f"“Dark”, {dark:.0%} of crashes were KSI, against {day:.0%}" in words
    assert "shows no clear trend" in words
    assert not re.findall(
        r"(?i)model|\bauc|predict|--\w|my_folder|\bnan\b|\bnone\b|road_user", words
    )
    assert (page.requests, page.errors) == ([page.url], [])
    assert 'href="brief.html"' in (folder / "report.html").read_text()
    assert "Redistribution and use" in page.content()  # Leaflet's licence.


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_as_two_pages_with_its_map(plan, browse, paper):
    page = browse(plan[0] / "brief.html", 390)
    first, second = (
        one.extract_text() for one in PdfReader(io.BytesIO(page.pdf(format=paper))).pages
    )
    assert "fatal crashes" in first
    assert "How far to trust" in second
    assert re.search("Lea(fl|ﬂ)et", second)  # The credit within the map.


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("width", [390, 1280])
def test_markers_are_in_view_and_bury_no_other(plan, browse, name, width):
    page = browse(plan[0] / name, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    frame = page.locator("#map").bounding_box()
    boxes = "all => all.map(pin => pin.getBoundingClientRect().toJSON())"
    pins = page.locator("#map .pin:visible").evaluate_all(boxes)
    assert len(pins) >= 10
    assert all(
        max(abs(a["x"] - b["x"]), abs(a["y"] - b["y"])) >= 24 for a, b in combinations(pins, 2)
    )
    assert all(0 <= pin["x"] - frame["x"] <= frame["width"] - 24 for pin in pins)
    assert len(page.get_attribute("#map .roads", "d")) > 100


@pytest.mark.parametrize("name", PAGES)
def test_the_map_works_by_keyboard_and_shows_text_as_typed(plan, browse, name):
    page = browse(plan[0] / name)
    for _ in range(20):
        if page.evaluate("document.activeElement.id") != "map":
            page.keyboard.press("Tab")
    whole = page.get_attribute("#map path.corridor", "d")
    page.keyboard.press("+")
    page.wait_for_selector(f"#map path.corridor[d='{whole}']", state="detached")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert f"Corridor 1: {AWKWARD} 3 from" in page.inner_text(".leaflet-popup")
    assert page.locator("#injected").count() == 0
    assert not page.errors


def test_the_wheel_and_a_swipe_scroll_the_page(plan, browse):
    page = browse(plan[0] / "report.html")
    page.hover("#map")
    before, line = page.evaluate("scrollY"), page.get_attribute("#map path.corridor", "d")
    page.mouse.wheel(0, 200)
    page.wait_for_timeout(300)
    assert page.evaluate("scrollY") > before
    assert page.get_attribute("#map path.corridor", "d") == line
    phone = browse(plan[0] / "brief.html", 390, is_mobile=True, has_touch=True)
    assert "pan-y" in phone.eval_on_selector("#map", "map => getComputedStyle(map).touchAction")


def test_street_tiles_are_asked_for_only_once_the_reader_turns_them_on(plan, browse):
    page = browse(plan[0] / "brief.html")
    assert page.requests == [page.url]
    with page.expect_request("https://tile.openstreetmap.org/**"):
        page.check("#map-streets")


def test_a_part_that_the_file_cannot_support_has_one_line(tmp_path):
    quick = {"best.candidates": ["ridge"], "classical.models": []}
    rows = town(600).drop(columns=["date", "latitude", "longitude"])
    crashsev.fit(rows, area="<Eastby>", settings=quick).save(tmp_path)
    page = (tmp_path / "brief.html").read_text()
    assert "<title>Road safety in &lt;Eastby&gt;</title>" in page
    assert "A trend needs dates or years" in page
    assert "There are no corridors or places, as the data has no usable coordinates.</p>" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("districts", "options", "expected"),
    [
        (["Westby", "Eastby"], {}, "Road safety in Eastby and Westby, 2019–2021"),
        (["E07", "E08"], {"until": "2020-06"}, "west, January 2019 to June 2020"),
    ],
)
def test_the_title_names_the_area_and_the_period(districts, options, expected):
    source = opened(town().assign(district=districts * 450), **options)
    assert title(source.data, source.every_column()).endswith(expected)
