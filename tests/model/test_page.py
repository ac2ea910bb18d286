"""The page, driven in Chromium as a reader would."""

import csv
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pictured import (
    AWKWARD,
    LAWN,
    MINUS,
    SERIES,
    STAR_OF_AWKWARD,
    network,
    random_network,
    resampled,
    u_shaped,
    without_libraries,
)

import distmb
from distmb.data.messages import DataWarning
from distmb.data.table import Column
from distmb.export.pictures import render
from distmb.model.blanket import Blanket
from distmb.model.stats import Stats

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-gpu", "--disable-quic", "--no-first-run"]


@pytest.fixture(scope="module")
def tab():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page(
            offline=True
        )
        page.set_default_timeout(10_000)
        yield page


@pytest.fixture
def visit(tab, tmp_path):
    """Open a result's page, which may raise no error or dialog and load nothing else."""
    faults, visited = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: (faults.append(dialog), dialog.dismiss()),
        "console": lambda line: line.type in ("error", "warning") and faults.append(line.text),
        "request": lambda request: (
            request.url.startswith(tmp_path.as_uri()) or faults.append(request)
        ),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(result, address="", **options):
        visited.append(tmp_path / f"{len(visited)}.html")
        visited[-1].write_bytes(render(result, "html", **options))
        tab.goto(visited[-1].as_uri() + address)
        return tab

    tab.set_viewport_size({"width": 1280, "height": 720})
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def listed(page, table):
    """The rows of one of the panel's tables, by the titles of its columns."""
    cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    titles, *rows = page.eval_on_selector_all(f"#{table} tr", cells) or [[]]
    return [dict(zip(titles, row, strict=True)) for row in rows]


def roles(page):
    spouses = {
        row["Variable"].partition(" through ")[0]: "spouse" for row in listed(page, "spouses")
    }
    return {row["Variable"]: row["Role"] for row in listed(page, "links")} | spouses


def on_canvas(page):
    return set(page.evaluate("cy.$('.variable').map((node) => node.data('label'))"))


def is_fitted(page):
    """The picture is inside the window's part for it, and fills one side of that."""
    return page.wait_for_function("""() => {
        const box = cy.elements().renderedBoundingBox();
        const { clientWidth: width, clientHeight: height } = byId("graph");
        const inside = box.x1 >= 0 && box.y1 >= 0 && box.x2 <= width && box.y2 <= height;
        return inside && (box.w > width - 40 || box.h > height - 40 || cy.zoom() === 1.5);
    }""")


def number(text):
    if text in ("", "none", "not measured"):
        return math.nan
    return float(text.replace(MINUS, "-").replace("∞", "inf").replace(",", ""))


def agrees(text, value, step):
    return number(text) == pytest.approx(value, abs=step, nan_ok=True)


def check_numbers(page, edges, name):
    """The list of a variable's links, and the card of each, against its rows of `edges`."""
    own = edges[(edges["source"] == name) | (edges["target"] == name)].to_dict("records")
    by_end = {
        (e["source"] if e["target"] == name else e["target"], e.get("lag", 0)): e for e in own
    }
    rows = listed(page, "links")
    cards = page.eval_on_selector_all(
        "#links td.number a",
        """(links) => links.map((link) => {
            link.click();
            const terms = [...document.querySelectorAll("#edge dt")];
            const facts = terms.map((term) => [term.textContent, term.nextSibling.textContent]);
            return Object.fromEntries(facts);
        })""",
    )
    assert len(rows) == len(own)
    for row, card in zip(rows, cards, strict=True):
        edge = by_end[row["Variable"], int(row.get("Lag") or 0)]
        for text, column, step in [
            (row["Strength"], "strength", 0.05),
            (row.get("Effect", ""), "effect", 0.0005),
            (row.get("Conf.", ""), "confidence", 0.001),
            (card["Strength"], "strength", 0.05),
            (card.get("Effect", ""), "effect", 0.0005),
            (card.get("Confidence", ""), "confidence", 0.001),
            (card.get("Direction confidence", ""), "direction_confidence", 0.001),
            (card.get("Rows", ""), "rows", 0),
        ]:
            assert agrees(text, edge.get(column, math.nan), step), (edge, column)


@pytest.mark.parametrize("result", [resampled(), SERIES, LAWN], ids=["resampled", "series", "lawn"])
def test_every_number_and_role_is_that_of_the_network(visit, result):
    page = visit(result)
    for row in listed(page, "hubs"):
        ends = result.edges[["source", "target"]] == row["Variable"]
        assert int(row["Links"]) == ends.any(axis=1).sum()
    for name in result.nodes:
        search(page, name)
        check_numbers(page, result.edges, name)
        table = result.blanket(name).table.set_index("variable")
        drawn = page.evaluate("cy.$('.variable').map((n) => [n.data('label'), n.data('fill')])")
        fills = page.evaluate("colours")
        assert dict(drawn) == table["role"].map(fills).to_dict() | {name: fills["target"]}
        assert table.empty or f"has {len(table)} variable" in page.inner_text("#blanket")
        for row in listed(page, "spouses"):
            spouse, _, children = row["Variable"].partition(" through ")
            assert tuple(children.split(", ")) == table["via"][spouse]
            assert agrees(row["Weaker link"], table["strength"][spouse], 0.05)


def test_a_saved_blanket_shows_its_true_edges_and_claims_no_other_blanket(visit, tmp_path):
    whole = resampled()
    whole.blanket("v3").save(tmp_path / "b.json")
    blanket = distmb.load(tmp_path / "b.json")
    page = visit(blanket)
    assert blanket.spouses
    assert page.title() == page.inner_text("h1") == "Markov blanket of v3"
    assert roles(page) == dict(zip(blanket.members, blanket.table["role"], strict=True))
    held = whole.edges[whole.edges["target"].isin(["v3", *whole.dag.successors("v3")])]
    for name in ["v3", *blanket.members]:
        search(page, name)
        check_numbers(page, held, name)
        assert ("Its Markov blanket" in page.inner_text("#blanket")) == (name == "v3")


def test_an_old_blanket_shows_no_number_for_a_spouses_edge(visit):
    page = visit(distmb.load(Path(__file__).with_name("stored") / "blanket.json"))
    search(page, "Stalling")
    assert listed(page, "links") == [
        {"Variable": "PacketLoss", "Role": "parent", "Strength": "140.5"},
        {"Variable": "Bandwidth", "Role": "parent", "Strength": "none"},
    ]


def test_members_without_roles_keep_their_numbers(visit):
    table = pd.DataFrame({"variable": ["a", "b"], "role": "member", "strength": [3.0, 8.0]})
    page = visit(Blanket("t", table.assign(via=[(), ()], confidence=[0.6, 1]), Stats()))
    assert [list(row.values()) for row in listed(page, "links")] == [
        ["b", "member", "8.0", "1.00"],
        ["a", "member", "3.0", "0.60"],
    ]
    assert "role unknown" in page.inner_text("#key")


def test_a_click_shows_the_blanket_with_roles_in_words(visit):
    page = visit(LAWN)
    assert page.title() == "Network of wet, rain, cloudy and 3 more"
    assert "direction open" in page.inner_text("#key")
    assert "Markov blanket" in page.inner_text("#help")
    assert on_canvas(page) == set(LAWN.nodes)
    page.click("#graph", position=page.evaluate("cy.$('[label=\"rain\"]').renderedPosition()"))
    assert roles(page) == {"cloudy": "neighbour", "wet": "child", "sprinkler": "spouse"}
    headings = page.evaluate("cy.$('.heading').map((node) => node.data('label'))")
    assert headings == ["Neighbours", "Children", "Spouses"]
    assert page.evaluate("cy.$('.aside').map((line) => names[line.data('source')])") == [
        "sprinkler"
    ]
    page.click("#overview")
    assert on_canvas(page) == set(LAWN.nodes)


def test_an_edge_shows_its_numbers_and_its_curve_when_pointed_at(visit):
    page = visit(u_shaped())
    page.hover("#graph", position=page.evaluate("cy.edges()[0].renderedMidpoint()"))
    assert page.inner_text("#tip h3") == "heat → demand"
    assert page.locator("#tip svg text").all_text_contents() == ["158", "108", "10", "30"]


def test_the_filter_hides_edges_and_changes_no_role(visit):
    page = visit(LAWN, "#variable=rain")
    before = roles(page)
    page.fill("#slider", "2")
    assert page.inner_text("#threshold") == "Least strength 20.0: 3 of 4 links"
    assert on_canvas(page) == {"rain", "wet", "sprinkler"}
    assert roles(page) == before
    search(page, "cloudy")
    assert roles(page) == {"rain": "neighbour"}
    assert "empty" not in page.inner_text("#blanket")
    assert "hides 1 of the 1" in page.inner_text("#note")


def test_a_confidence_passes_the_filter_that_it_reads_as_passing(visit):
    arcs = [("a", "d"), ("b", "d"), ("c", "d")]
    page = visit(network(arcs, confidence=[26 / 29, 0.9, 0.57]), "#variable=d")
    assert [row["Conf."] for row in listed(page, "links")] == ["0.90", "0.896", "0.57"]
    page.fill("#slider", "57")
    assert on_canvas(page) == {"a", "b", "c", "d"}
    page.fill("#slider", "90")
    assert page.inner_text("#threshold") == "Least confidence 0.90: 1 of 3 links"
    assert on_canvas(page) == {"b", "d"}


def test_no_filter_hides_a_required_edge(visit):
    given = network([(name, "e") for name in "abcd"], strength=[np.nan, -3.24, 5, 9])
    given.settings["required"] = [["a", "e"], ["b", "e"]]
    page = visit(given, "#variable=e")
    page.press("#slider", "End")
    assert on_canvas(page) == {"a", "b", "d", "e"}
    assert [row["Strength"] for row in listed(page, "links")] == [
        "9.0",
        "5.0",
        f"{MINUS}3.2",
        "none",
    ]


def test_a_column_that_was_set_aside_does_not_have_an_empty_blanket(visit):
    result = network([("a", "b")])
    result.columns += (Column("id", "ignored", reason="an id"),)
    assert "set aside (an id)" in visit(result, "#variable=id").inner_text("#blanket")


def test_a_view_has_an_address_and_a_history(visit):
    page = visit(LAWN)

    def state():
        return page.title(), page.input_value("#slider"), page.inner_text("body"), on_canvas(page)

    search(page, "wet")
    slider = page.locator("#slider").bounding_box()
    page.mouse.move(slider["x"] + 5, slider["y"] + 5)
    page.mouse.down()
    page.mouse.move(slider["x"] + slider["width"] - 5, slider["y"] + 5, steps=4)
    page.mouse.up()
    assert page.evaluate("location.hash") == "#variable=wet&least=40"
    filtered = state()
    search(page, "rain")
    page.fill("#slider", "0")
    page.click("#links td.number a")
    assert page.url.endswith("#variable=rain&from=rain&to=wet")
    page.go_back()
    page.go_back()
    assert state() == filtered
    page.reload()
    assert state() == filtered
    page.goto("about:blank")
    page.go_back()
    assert state() == filtered
    page.goto(page.url.partition("#")[0] + "#variable=snow&least=x&from=rain")
    assert "no variable “snow”" in page.inner_text("#note")


def test_the_picture_is_refitted_and_a_narrow_window_holds_everything(visit):
    page = visit(random_network(40))
    page.press("#slider", "End")
    assert len(on_canvas(page)) == 2
    assert is_fitted(page)
    page.press("#slider", "Home")
    page.set_viewport_size({"width": 360, "height": 700})
    assert is_fitted(page)
    assert page.evaluate("[cy.width(), document.documentElement.scrollWidth]") == [360, 360]


def test_the_keyboard_reaches_variables_edges_and_the_picture(visit):
    page = visit(LAWN)
    for key in ["/", "w", "ArrowDown", "Enter", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    assert page.inner_text("#edge h3") == "wet → slippery"
    page.keyboard.press("Escape")
    assert page.is_hidden("#edge")
    page.keyboard.press("Escape")
    assert page.inner_text("h2") == "Overview"
    zoom, pan = page.evaluate("[cy.zoom(), cy.pan().x]")
    page.press("#graph", "ArrowLeft")
    assert page.evaluate("cy.pan().x") > pan
    page.press("#graph", "-")
    assert page.evaluate("cy.zoom()") < zoom


def test_search_ignores_form_and_counts_its_matches(visit):
    names = ["SalePrice", "Sale Type", "year_built", "x7", *(f"gene{i}" for i in range(57))]
    page = visit(network([], names), labels={"x7": "Blood pressure"})
    for text, found in [
        ("sale price", "SalePrice"),
        ("saletype", "Sale Type"),
        ("built year", "year_built"),
        ("blood", "Blood pressure"),
        ("x7", "Blood pressure"),
    ]:
        search(page, text)
        assert page.inner_text("h2") == found
    page.fill("#search", "gene")
    assert page.inner_text("#count") == "The first 20 of 57 matches"
    page.click("#matches button")
    assert page.locator("#matches a").count() == 57


def test_names_stay_text_in_the_page_its_address_and_its_files(visit):
    page = visit(STAR_OF_AWKWARD, title="</title><script>alert(1)</script> $data")
    assert page.title() == "</title><script>alert(1)</script> $data"
    assert on_canvas(page) == {*AWKWARD.values(), "hub"}
    with page.expect_download() as table:
        page.click("#save-csv")
    with Path(table.value.path()).open(encoding="utf-8") as stream:
        cells = {row["target"] for row in csv.DictReader(stream)}
    assert cells == set(AWKWARD.values()) - {"=1+1"} | {"'=1+1"}
    for shown in AWKWARD.values():
        search(page, shown)
        assert page.text_content("h2") == shown
    search(page, "TRES")
    assert page.inner_text("h2") == "très bon"


def test_a_view_is_saved_as_a_picture_and_as_a_table(visit):
    page = visit(SERIES, "#variable=cache")
    with page.expect_download() as picture:
        page.click("#save-png")
    assert Path(picture.value.path()).read_bytes().startswith(b"\x89PNG")
    with page.expect_download() as table:
        page.click("#save-csv")
    saved = pd.read_csv(table.value.path())
    assert saved.to_dict("records") == SERIES.edges.loc[[4, 7], list(saved)].to_dict("records")


def test_search_reaches_every_blanket_of_5000_variables(visit):
    large = random_network(5000)
    page = visit(large)
    assert len(on_canvas(page)) == 120
    for name in ("v0", "v77", "v4999"):
        search(page, name)
        table = large.blanket(name).table
        assert roles(page) == dict(zip(table["variable"], table["role"], strict=True))


def test_options_choose_the_opening_view(visit):
    page = visit(LAWN, around="rain", at_least=10)
    assert on_canvas(page) == {"rain", "wet"}
    page.press("#slider", "Home")
    page.reload()
    assert on_canvas(page) == {"cloudy", "rain", "wet"}


def test_a_blanket_and_an_empty_graph_have_pages_too(visit):
    assert on_canvas(visit(LAWN.blanket("slippery"))) == {"slippery", "wet"}
    assert on_canvas(visit(LAWN.blanket("lone"))) == {"lone"}


def test_the_page_works_without_graphviz(visit, tmp_path, monkeypatch):
    without_libraries(tmp_path, monkeypatch)
    with pytest.warns(DataWarning, match="plainer layout.*apt-get install"):
        page = visit(SERIES, tiers=[["delay"], ["cpu", "load"]])
    height = dict(page.evaluate("cy.$('.variable').map((n) => [n.data('label'), n.position('y')])"))
    assert height["delay"] < height["cpu"] == height["load"] < height["cache"]
    assert page.evaluate("cy.edges().length") == len(SERIES.edges)
