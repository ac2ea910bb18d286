"""Figures, which are read as XML and as pixels, and their options."""

import re
from itertools import combinations
from xml.etree import ElementTree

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
    u_shaped,
    without_libraries,
)

import distmb
from distmb.data.messages import DataWarning
from distmb.data.table import Column
from distmb.export.pictures import render
from distmb.export.pictures.shapes import shapes_of
from distmb.front.cli import run
from distmb.model.blanket import Blanket
from distmb.model.example import qoe_model
from distmb.model.network import Network
from distmb.model.stats import Stats

SVG = "{http://www.w3.org/2000/svg}"


def drawn(result, kind, **options):
    """The SVG's nodes or edges, by title."""
    groups = ElementTree.fromstring(render(result, "svg", **options)).iter(f"{SVG}g")
    return {g.find(f"{SVG}title").text: g for g in groups if g.get("class") == kind}


def words(group):
    return [text.text for text in group.iter(f"{SVG}text")]


def marks(result, **options):
    return {edge: words(g) for edge, g in drawn(result, "node mark", **options).items()}


def heights(result, **options):
    nodes = drawn(result, "node", **options)
    return {name: float(g.find(f"{SVG}text").get("y")) for name, g in nodes.items()}


def all_words(result, **options):
    return " ".join(words(ElementTree.fromstring(render(result, "svg", **options))))


def test_every_node_is_drawn_with_parents_above_children():
    height = heights(LAWN)
    assert set(height) == set(LAWN.nodes)
    assert height["rain"] < height["wet"] < height["slippery"]


def test_open_edges_are_dashed_and_have_no_arrow():
    looks = {
        title: ("stroke-dasharray" in g.find(f"{SVG}path").attrib, len(g.findall(f"{SVG}polygon")))
        for title, g in drawn(LAWN, "edge").items()
    }
    assert looks.pop("cloudy to rain") == (True, 0)
    assert list(looks.values()) == [(False, 1)] * 3


def test_thickness_follows_strength_even_beside_a_copy():
    edges = drawn(network([("a", "b"), ("a", "c"), ("a", "d")], strength=[1, 50, np.inf]), "edge")
    b, c, d = (float(edges[f"a to {n}"].find(f"{SVG}path").get("stroke-width", 1)) for n in "bcd")
    assert b < c == d


def test_a_blanket_joins_spouses_through_their_children():
    edges = drawn(LAWN.blanket("rain"), "edge")
    assert set(edges) == {"cloudy to rain", "rain to wet", "sprinkler to wet"}


def test_a_blanket_without_roles_claims_no_direction():
    table = pd.DataFrame(
        [("a", "member", 3.0, ())], columns=["variable", "role", "strength", "via"]
    )
    svg = render(Blanket("t", table, Stats()), "svg").decode()
    assert "role unknown" in svg
    assert "stroke-dasharray" in svg


def test_names_stay_text_in_svg():
    labels = {name: g.find(f"{SVG}text").text for name, g in drawn(STAR_OF_AWKWARD, "node").items()}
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


def test_the_picture_ignores_the_order_of_columns_and_edges():
    shuffled = Network(LAWN.columns[::-1], LAWN.edges[::-1], LAWN.stats, {})
    assert render(shuffled, "svg") == render(LAWN, "svg")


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


def test_signs_and_confidence_are_written_so_that_they_need_no_colour():
    signed = network(
        [("a", "d"), ("b", "d"), ("c", "d"), ("d", "e")],
        effect=[0.0002, -0.4, np.nan, np.nan],
        confidence=[1, 26 / 29, 0.57, 1],
        direction_confidence=[1, 0.75, 0.5, 1],
        directed=[True, True, False, True],
    )
    assert marks(signed) == {"a to d": ["+"], "b to d": [f"{MINUS} 0.896/0.75"], "c to d": ["0.57"]}


def test_the_key_explains_what_is_drawn_and_no_more():
    assert "direction open" in all_words(LAWN)
    assert "rise together" not in all_words(LAWN)
    assert all(part in all_words(SERIES) for part in ("rise together", "falls", "step earlier"))
    assert "direction open" not in all_words(SERIES)


def test_a_sign_names_the_level_that_it_refers_to(tmp_path):
    signed = network([("loss", "delay")], effect=-0.5)
    signed.columns = Column("loss", "categorical", ("high", "low")), Column("delay", "continuous")
    assert words(drawn(signed, "node")["loss"]) == ["loss", "= low"]
    signed.blanket("delay").save(tmp_path / "b.json")
    blanket = distmb.load(tmp_path / "b.json")
    assert words(drawn(blanket, "node")["loss"]) == ["loss", "= low", "(parent)"]


@pytest.mark.parametrize("tiers", [[], [["load", "cache"], ["cpu", "delay"]]])
def test_lags_are_marked_and_may_loop(tiers):
    found = marks(SERIES, tiers=tiers)
    assert found["cpu to cpu, lagged"] == [f"+ t{MINUS}1", f"{MINUS} t{MINUS}2"]
    assert found["load to cpu"] == ["+"]
    assert found["load to cpu, lagged"] == [f"+ t{MINUS}1"]
    assert found["delay to load, lagged"] == [f"{MINUS} t{MINUS}2"]
    height = heights(SERIES, tiers=tiers)
    assert height["load"] < height["cpu"] <= height["delay"]


@pytest.mark.parametrize("lag", [0, 2])
def test_a_curve_is_that_of_the_model_and_a_line_has_none(lag):
    ((edge, shape),) = shapes_of(u_shaped(lag)).items()
    assert edge == ("heat", "demand", lag)
    assert (shape.first, shape.last) == (10, 30)
    assert shape.heights == pytest.approx(108 + 5 * abs(np.linspace(-10, 10, 25)), abs=0.1)
    assert next(iter(marks(u_shaped(lag)).values()))[0].startswith("~")


def test_tiers_are_rows_even_against_the_arrows():
    tiers = {"Late": ["slippery", "cloudy"], "Early": ["rain", "sprinkler"]}
    height = heights(LAWN, tiers=tiers)
    assert height["slippery"] == height["cloudy"] < height["rain"] == height["sprinkler"]
    assert height["rain"] < height["wet"] == height["lone"]
    assert "Late Early In no tier" in all_words(LAWN, tiers=tiers)
    tip = drawn(LAWN, "edge", tiers=tiers)["wet to slippery"].find(f"{SVG}polygon").get("points")
    assert float(tip.split()[0].split(",")[1]) < height["rain"]


def test_a_wide_tier_takes_several_rows_and_stays_above_the_next():
    wide = random_network(60)
    early, late = wide.nodes[:35], wide.nodes[35:]
    height = heights(wide, tiers=[early, late])
    assert max(map(height.get, early)) < min(map(height.get, late))
    assert len(set(map(height.get, early))) >= 5


def test_a_network_remembers_its_tiers_and_required_arcs(tmp_path):
    rows = qoe_model().sample(500, seed=1)[["Device", "Content", "Resolution"]]
    stated = distmb.Knowledge(
        [("Content", "Device")], tiers=[["Resolution"], ["Content", "Device"]]
    )
    distmb.learn(rows, knowledge=stated).save(tmp_path / "n.json")
    learned = distmb.load(tmp_path / "n.json")
    height = heights(learned)
    assert height["Resolution"] < height["Content"] == height["Device"]
    assert "Tier" not in all_words(learned, tiers=[])
    for result in (
        learned,
        learned.blanket("Device"),
        distmb.blanket(rows, "Device", knowledge=stated),
    ):
        result.save(tmp_path / "r.json")
        assert set(drawn(distmb.load(tmp_path / "r.json"), "edge", at_least=1e6)) == {
            "Content to Device"
        }


@pytest.mark.parametrize(
    ("options", "edges", "note"),
    [
        ({"only": ["rain", "wet", "lone"]}, {"rain to wet"}, "3 of 6 variables"),
        ({"around": "rain"}, {"cloudy to rain", "rain to wet"}, "3 of 6 variables"),
        ({"around": "slippery", "only": ["rain"]}, {"wet to slippery"}, "1 further link"),
        ({"at_least": 40}, {"rain to wet", "wet to slippery"}, "2 links of strength below 40"),
    ],
)
def test_a_chosen_part_says_what_it_leaves_out(options, edges, note):
    assert set(drawn(LAWN, "edge", **options)) == edges
    assert note in all_words(LAWN, **options)


def test_labels_titles_and_tier_names_stay_text():
    names = {f"n{i}": text for i, text in enumerate(AWKWARD)}
    tiers = {'<b>"\\N': list(names)}
    text = all_words(network([], names), labels=names, title='<i>&amp;"\\G', tiers=tiers)
    assert all(shown in text for shown in [*AWKWARD.values(), '<i>&amp;"\\G', *tiers])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("n.svg", {"around": "Rain"}, "around: unknown column 'Rain'; did you mean 'rain'"),
        ("n.svg", {"only": []}, "names no column"),
        ("n.html", {"tiers": [["rain"], ["dry"]]}, "tiers: unknown column 'dry'"),
        ("n.svg", {"tiers": [["rain"], ["rain"]]}, "rain"),
        ("n.svg", {"labels": ["Rain"]}, "labels must be a dict"),
        ("n.svg", {"labels": "nowhere.csv"}, "cannot read labels"),
        ("n.svg", {"at_least": "high"}, "must be a number"),
        ("n.svg", {"label": {}}, "did you mean 'labels'"),
        ("n.csv", {"title": "Lawn"}, "title is for pictures"),
    ],
)
def test_a_bad_option_is_named(name, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        LAWN.save(tmp_path / name, **options)


def test_a_label_for_no_column_is_reported_except_by_a_blanket(recwarn):
    render(LAWN.blanket("slippery"), "svg", labels={"rain": "Rain"}, tiers=[["rain"], ["wet"]])
    assert not recwarn
    with pytest.warns(DataWarning, match="no column: 'rian'"):
        render(LAWN, "svg", labels={"rian": "Rain"})


def test_a_pdf_is_one_page_of_the_figures_own_size():
    pdf, svg = render(SERIES, "pdf"), ElementTree.fromstring(render(SERIES, "svg"))
    (box,) = re.findall(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+) \]", pdf)
    size = [float(svg.get(side).removesuffix("pt")) for side in ("width", "height")]
    assert list(map(float, box)) == pytest.approx(size, abs=1)
    assert b"/FontFile2" in pdf


def test_the_command_draws_a_saved_result(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LAWN.save("n.json")
    (tmp_path / "labels.csv").write_text('name,label\nrain,"Rain, in mm"\nwet,\n')
    (tmp_path / "k.toml").write_text('tiers = [["wet"], ["rain"]]')
    options = "--labels labels.csv --tiers k.toml --around rain --at-least 10 --title Lawn"
    assert run(f"draw n.json -o n.svg -o n.graphml {options}".split()) == 0
    same = {"labels": {"rain": "Rain, in mm"}, "tiers": [["wet"], ["rain"]], "title": "Lawn"}
    assert (tmp_path / "n.svg").read_bytes() == render(
        LAWN, "svg", around="rain", at_least=10, **same
    )
    assert run(["draw", "n.json"]) == run(["draw", "n.json", "-o", "n.dot", "--title", "A"]) == 2
    assert "--title is for pictures" in capsys.readouterr().err


def test_learn_refuses_a_picture_that_it_could_not_draw_before_the_search(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(distmb, "learn", lambda *_, **__: pytest.fail("it searched"))
    qoe_model().sample(50, seed=1).to_csv("t.csv", index=False)
    assert run(["learn", "t.csv", "-o", "n.pdf", "--around", "qoe"]) == 2
    assert "did you mean 'QoE'" in capsys.readouterr().err
    without_libraries(tmp_path, monkeypatch)
    assert run(["learn", "t.csv", "-o", "n.pdf"]) == 1
    assert re.search(r"libglib-2.0.so.0.*apt-get install libglib2.0-0", capsys.readouterr().err)
