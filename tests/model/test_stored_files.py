"""Files that release 0.1.0 wrote open whole, and give the answers that it gave."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distmb

STORED = Path(__file__).with_name("stored")
ANSWERS = json.loads((STORED / "answers.json").read_text())


def test_a_mixed_model():
    model, rows = distmb.load(STORED / "mixed-model.json"), pd.read_csv(STORED / "mixed-rows.csv")
    assert model.predict_proba(rows, "ill")["yes"].tolist() == pytest.approx(ANSWERS["ill"])
    # The release sampled the rows without a region, with errors of some hundredths. Their true
    # means come from a sum over the regions and a fine grid of pressures.
    pressures = pd.Series(ANSWERS["pressure"])
    assert model.predict(rows, "pressure").tolist() == pytest.approx(ANSWERS["pressure"], abs=0.05)
    pressures[rows["region"].isna()] = [123.030836, 127.198458]
    assert model.predict(rows, "pressure").tolist() == pytest.approx(pressures.tolist())
    assert model.log_likelihood(rows).tolist() == pytest.approx(ANSWERS["log_likelihood"])


@pytest.mark.parametrize("name", ["bootstrap-model.json", "model.bif"])
def test_a_discrete_model(name):
    chances = distmb.load(STORED / name).predict_proba(STORED / "qoe-rows.csv", "QoE")
    assert np.allclose(chances, ANSWERS["QoE"])


def test_a_bootstrapped_network_and_a_blanket():
    network = distmb.load(STORED / "bootstrap-network.json")
    assert network.edges["confidence"].tolist() == ANSWERS["confidence"]
    table = distmb.load(STORED / "blanket.json").table
    assert table[["variable", "role"]].to_numpy().tolist() == ANSWERS["blanket"]


def test_knowledge():
    assert distmb.Knowledge.read(STORED / "knowledge.toml").required == (("age", "pressure"),)


@pytest.mark.parametrize("name", ["mixed-model.json", "bootstrap-network.json", "blanket.json"])
def test_an_old_file_can_be_saved_again_and_drawn(name, tmp_path):
    result = distmb.load(STORED / name)
    result.save(tmp_path / "again.json")
    assert repr(distmb.load(tmp_path / "again.json")) == repr(result)
    assert "<svg" in result._repr_svg_()
