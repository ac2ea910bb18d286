"""Still pictures are read as XML and as pixels; the page is driven in Chromium."""

import random
import shutil
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from distmb.data.table import Column
from distmb.export.pictures import render
from distmb.model.blanket import Blanket
from distmb.model.network import Network
from distmb.model.stats import Stats

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = {
    name: name
    for name in [
        "</script>",
        "<!--<script>",
        "<img src=x onerror=alert(1)>",
        "<b>",
        "=1+1",
        "$x$",
        "$data",
        "say \"hi\" 'there'",
        "a&amp;b",
        "\\N\\",
        "très bon",
        "日本語",
        "Привет",
        "__proto__",
    ]
} | {"bell\x07\x00": "bell\\x07\\x00", "two\nlines": "two\\nlines", "\u202eflip": "\\u202eflip"}


def network(arcs, lone=(), **fields):
    names = sorted({name for arc in arcs for name in arc} | set(lone))
    built = Network.from_arcs([Column(name, "categorical") for name in names], arcs)
    built.edges = built.edges.assign(**fields)
    return built


def random_network(size):
    draw = random.Random(1)
    arcs = sorted({(f"v{draw.randrange(i)}", f"v{i}") for i in range(1, size) for _ in range(2)})
    return network(arcs, strength=[draw.uniform(1, 100) for _ in arcs])


@pytest.fixture(scope="module")
def lawn():
    arcs = [("cloudy", "rain"), ("rain", "wet"), ("sprinkler", "wet"), ("wet", "slippery")]
    return network(arcs, ["lone"], directed=[False, True, True, True], strength=[5, 40, 20, np.inf])


@pytest.fixture(scope="module")
def awkward():
    return network([("hub", name) for name in AWKWARD])


def drawn(result, kind):
    """The SVG's nodes or edges, by title."""
    groups = ElementTree.fromstring(render(result, "svg")).iter(f"{SVG}g")
    return {g.find(f"{SVG}title").text: g for g in groups if g.get("class") == kind}


def test_every_node_is_drawn_with_parents_above_children(lawn):
    height = {name: float(g.find(f"{SVG}text").get("y")) for name, g in drawn(lawn, "node").items()}
    assert set(height) == set(lawn.nodes)
    assert height["rain"] < height["wet"] < height["slippery"]


def test_open_edges_are_dashed_and_have_no_arrow(lawn):
    looks = {
        title: ("stroke-dasharray" in g.find(f"{SVG}path").attrib, len(g.findall(f"{SVG}polygon")))
        for title, g in drawn(lawn, "edge").items()
    }
    assert looks.pop("cloudy to rain") == (True, 0)
    assert list(looks.values()) == [(False, 1)] * 3


def test_thickness_follows_strength_even_beside_a_copy():
    edges = drawn(network([("a", "b"), ("a", "c"), ("a", "d")], strength=[1, 50, np.inf]), "edge")
    b, c, d = (float(edges[f"a to {n}"].find(f"{SVG}path").get("stroke-width", 1)) for n in "bcd")
    assert b < c == d


def test_a_blanket_joins_spouses_through_their_children(lawn):
    edges = drawn(lawn.blanket("rain"), "edge")
    assert set(edges) == {"rain to cloudy", "rain to wet", "sprinkler to wet"}


def test_a_blanket_without_roles_claims_no_direction():
    table = pd.DataFrame(
        [("a", "member", 3.0, ())], columns=["variable", "role", "strength", "via"]
    )
    svg = render(Blanket("t", table, Stats()), "svg").decode()
    assert "role unknown" in svg
    assert "stroke-dasharray" in svg


def test_names_stay_text_in_svg(awkward):
    labels = {name: g.find(f"{SVG}text").text for name, g in drawn(awkward, "node").items()}
    assert labels == {shown: shown for shown in [*AWKWARD.values(), "hub"]}


def test_a_long_name_is_cut_in_its_box_and_whole_in_its_title():
    name = "How satisfied are you with the service? " * 500
    assert len(drawn(network([(name, "b")]), "node")[name].findall(f"{SVG}text")) == 3


def test_png_shows_letters_on_a_system_without_fonts(tmp_path, monkeypatch, capfd):
    (tmp_path / "none.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "none.conf"))
    monkeypatch.setenv("PATH", "")
    first, second = (render(network([], [name]), "png") for name in ("abd", "dba"))
    assert first.startswith(b"\x89PNG")
    assert first != second  # With no font, every letter is the same empty box.
    assert capfd.readouterr().err == ""


def test_the_picture_ignores_the_order_of_columns_and_edges(lawn):
    shuffled = Network(lawn.columns[::-1], lawn.edges[::-1], lawn.stats, {})
    assert render(shuffled, "svg") == render(lawn, "svg")


def test_two_hundred_nodes_are_all_drawn():
    assert len(drawn(random_network(200), "node")) == 200


@pytest.mark.parametrize(
    ("build", "caption"),
    [
        (lambda: random_network(5000), "Showing 120 of 5,000 variables"),
        (lambda: network(list(combinations(map(str, range(50)), 2))), "250 of 1,225 edges"),
        (lambda: network([("a", "b")], map(str, range(998))), "Showing 2 of 1,000 variables"),
        (lambda: network([], map(str, range(1000))), "0 of 0 edges"),
    ],
)
def test_a_large_graph_is_drawn_in_part_and_says_so(build, caption):
    assert caption in render(build(), "svg").decode()


def test_a_large_blanket_keeps_its_target_and_strongest_members():
    star = network([("hub", f"g{i}") for i in range(300)], strength=range(300))
    assert set(drawn(star.blanket("hub"), "node")) == {"hub"} | {f"g{i}" for i in range(181, 300)}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("no chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Open a result's page, which may raise no error or dialog and load nothing else."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda r: r.url.endswith("page.html") or faults.append(r.url))

    def open_page(result):
        (tmp_path / "page.html").write_bytes(render(result, "html"))
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def roles(page):
    return page.evaluate("""Object.fromEntries([...document.querySelectorAll("#blanket button")]
        .map((button) => [button.firstChild.data, button.closest("ul").id]))""")


def on_canvas(page):
    return set(page.evaluate("cy.nodes().map((node) => node.data('label'))"))


def test_a_click_shows_the_blanket_and_its_roles(visit, lawn):
    page = visit(lawn)
    assert on_canvas(page) == set(lawn.nodes)
    assert page.evaluate("cy.edges().filter((e) => e.style('line-style') == 'dashed').length") == 1
    page.click("#graph", position=page.evaluate("cy.$('[label=\"rain\"]').renderedPosition()"))
    assert roles(page) == {"cloudy": "neighbour", "wet": "child", "sprinkler": "spouse"}
    assert on_canvas(page) == {"rain", "cloudy", "wet", "sprinkler"}
    page.click("#overview")
    assert on_canvas(page) == set(lawn.nodes)


def test_the_slider_hides_weak_edges_and_the_buttons_zoom(visit, lawn):
    page = visit(lawn)
    page.fill("#slider", "3")
    assert page.inner_text("#threshold") == "Least strength 40.0: 2 of 4 edges"
    assert page.evaluate("cy.edges().length") == 2
    before = page.evaluate("cy.zoom()")
    page.click("#zoom-out")
    assert page.evaluate("cy.zoom()") < before


def test_after_a_bootstrap_the_slider_is_confidence(visit):
    page = visit(network([("a", "c"), ("b", "c")], strength=[1, 99.0], confidence=[0.9, 0.6]))
    page.fill("#slider", "90")
    search(page, "c")
    assert page.inner_text("#threshold") == "Least confidence 0.90: 1 of 2 edges"
    assert roles(page) == {"a": "parent"}


def test_names_stay_text_in_the_page(visit, awkward):
    page = visit(awkward)
    assert on_canvas(page) == {*AWKWARD.values(), "hub"}
    search(page, "hub")
    assert sorted(page.locator("#child button").all_text_contents()) == sorted(
        f"{shown} 0.0" for shown in AWKWARD.values()
    )
    search(page, "TRES")
    assert page.inner_text("h2") == "très bon"


def test_search_reaches_every_blanket_of_5000_variables(visit):
    large = random_network(5000)
    page = visit(large)
    assert len(on_canvas(page)) == 120
    for name in ("v0", "v77", "v4999"):
        search(page, name)
        table = large.blanket(name).table
        assert roles(page) == dict(zip(table["variable"], table["role"], strict=True))


def test_a_blanket_and_an_empty_graph_have_pages_too(visit, lawn):
    assert on_canvas(visit(lawn.blanket("slippery"))) == {"slippery", "wet"}
    assert on_canvas(visit(lawn.blanket("lone"))) == {"lone"}
