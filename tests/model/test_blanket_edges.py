"""A blanket carries the edges that it was read from."""

import numpy as np
import pandas as pd
import pytest
from pictured import SERIES, resampled

import distmb
from distmb.data.messages import DataWarning
from distmb.model.example import qoe_model

COLUMNS = ["source", "target", "directed", "strength"]


@pytest.fixture(scope="module")
def rows():
    return qoe_model().sample(2000, seed=1)


def test_the_edges_are_the_networks_rows_and_survive_a_file(tmp_path):
    whole = resampled()
    for name in whole.nodes:
        heads = [name, *whole.dag.successors(name)]
        wanted = whole.edges[whole.edges["target"].isin(heads)].reset_index(drop=True)
        whole.blanket(name).save(tmp_path / "b.json")
        for blanket in whole.blanket(name), distmb.load(tmp_path / "b.json"):
            pd.testing.assert_frame_equal(blanket.edges, wanted, check_like=True)


def test_a_search_for_one_target_keeps_each_edges_own_strength(rows):
    found, read = distmb.blanket(rows, "PacketLoss"), distmb.learn(rows).blanket("PacketLoss")
    assert found.spouses
    pd.testing.assert_frame_equal(found.edges[COLUMNS], read.edges[COLUMNS])


def test_tests_alone_give_a_spouses_edge_no_strength(rows):
    found = distmb.blanket(rows, "PacketLoss", algorithm="ipc-mb")
    from_spouse = found.edges["source"].isin(found.spouses)
    assert from_spouse.any()
    assert np.array_equal(found.edges["strength"].isna(), from_spouse)


@pytest.mark.parametrize("target", ["Stalling", "Twin"])
def test_the_edges_of_a_copy_and_of_its_original_join_their_members(rows, target):
    with pytest.warns(DataWarning, match="copies"):
        found = distmb.blanket(rows.assign(Twin=rows["Stalling"]), target)
    assert {*found.edges["source"], *found.edges["target"]} == {target, *found.members}
    assert np.isinf(found.edges["strength"]).sum() == 1


def test_with_lags_the_shortest_gives_the_role():
    assert SERIES.blanket("cpu").table[["variable", "role", "strength"]].to_numpy().tolist() == [
        ["load", "parent", 250],
        ["delay", "child", 175],
        ["cache", "spouse", 90],
    ]
    assert SERIES.blanket("delay").parents == ["cache", "cpu"]
    assert len(SERIES.blanket("cpu").edges) == 7


def test_the_blanket_of_an_oracle_opens_although_its_columns_have_no_levels(tmp_path):
    distmb.learn(distmb.Oracle(qoe_model().dag)).blanket("QoE").save(tmp_path / "b.json")
    assert len(distmb.load(tmp_path / "b.json").edges) == 3


def test_a_file_with_an_edge_outside_its_blanket_is_refused(tmp_path):
    SERIES.blanket("cpu").save(path := tmp_path / "b.json")
    path.write_text(path.read_text().replace('"source":["cache"', '"source":["disk"'))
    with pytest.raises(ValueError, match="'disk', which is not in the blanket"):
        distmb.load(path)
