"""Labels keep their identity, and take their evident order."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.data.encode import encode
from distmb.front.cli import run

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


def table(levels, declared=False):
    """x takes the levels in turn, and y tells which."""
    cells = pd.Series(list(levels) * 40)
    turn = [f"turn {chr(97 + i)}" for i in range(len(levels))] * 40
    return pd.DataFrame({"x": cells.astype("category") if declared else cells, "y": turn})


LEVELS = {
    "versions": (["3.1", "3.10", "3.9"], False),
    "two spellings": (["1.5", "1.50"], False),
    "padded codes": (["007", "07", "7"], False),
    "numerals": (["1", "2", "3"], False),
    "declared numerals": (["1", "1.0", "10%"], True),
    "words for truth": (["true", "false"], False),
    "truth": ([True, False], False),
    "padded text": ([" a b", "c  d"], False),
    "tuples": ([(1, "a"), (2, "b"), (2, ("c", None))], False),
    "intervals": (list(pd.IntervalIndex.from_breaks([-np.inf, 0.5, 10, np.inf])), True),
    "plain intervals": (list(pd.interval_range(0, 3, closed="left")), False),
    "timestamps": (list(pd.date_range("2024", periods=3, tz="Europe/Paris")), True),
    "days": ([date(2024, 1, 1), date(2024, 2, 1)], True),
    "durations": (list(pd.to_timedelta([1, 36], "h")), True),
    "periods": (list(pd.period_range("2024", periods=3, freq="Q")), False),
    "decimals": ([Decimal("0.1"), Decimal("0.25")], False),
}


@pytest.mark.parametrize("case", LEVELS)
def test_a_level_comes_out_as_it_went_in(case, tmp_path):
    levels, declared = LEVELS[case]
    frame = table(levels, declared)
    fitted = distmb.learn(frame, threads=1).fit(frame)
    fitted.save(tmp_path / "m.json")
    fitted.save(tmp_path / "m.bif")
    for model in fitted, *map(distmb.load, tmp_path.iterdir()):
        assert set(map(repr, model.columns[0].levels)) == set(map(repr, frame.x.tolist()))
        assert model.predict(frame, "x").tolist() == frame.x.tolist()
        assert model.predict(frame, "y").tolist() == frame.y.tolist()
        assert set(model.predict_proba(frame, "x")) == set(levels)
        assert set(model.sample(100, seed=0).x) == set(levels)
    for name in "rows.csv", "rows.parquet":
        assert run(["sample", str(tmp_path / "m.json"), "-o", str(tmp_path / name)]) == 0
        assert fitted.log_likelihood(tmp_path / name).mean() == pytest.approx(
            -np.log(len(levels)), abs=0.15
        )


@pytest.mark.parametrize("levels", [["3.1", "3.10", "3.2"], ["3.8", "3.9", "3.10"], ["01", "02"]])
def test_a_file_keeps_the_spelling_of_labels(levels, tmp_path):
    frame = pd.concat([table(levels)] * 4).sort_values("x")  # Some appear late.
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    model = distmb.learn(path, threads=1).fit(path)
    assert set(model.columns[0].levels) == set(levels)
    for level, turn in zip(levels, "abc", strict=False):
        path.write_text(f"x,y\n{level},\n")
        assert model.predict(path, "y").tolist() == [f"turn {turn}"]


@pytest.mark.parametrize("cells", [["2.5", "2.50", "3.99", "4.25", "7"], ["0", "1", "0.0", "1.0"]])
def test_quantities_spelled_in_two_ways_are_one(cells, tmp_path):
    table(cells).to_csv(tmp_path / "t.csv", index=False)
    numbers = encode(table(list(map(float, cells)))).columns
    assert encode(tmp_path / "t.csv").columns == numbers


def test_a_type_keeps_any_spelling(tmp_path):
    table(codes := ["250.00", "250.1", "250.10", "401.9", "428.0"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert encode(tmp_path / "t.csv", types={"x": "categorical"}).columns[0].levels == tuple(codes)


SCALES = [
    "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
    "Disagree strongly|Disagree a little|Neutral|Agree a little|Agree strongly",
    "Strongly disagree|Disagree|Don't know|Agree|Strongly agree",
    "Very dissatisfied|Somewhat dissatisfied|Somewhat satisfied|Very satisfied",
    "Extremely unlikely|Unlikely|Neutral|Likely|Extremely likely",
    "Not at all important|Not very important|Somewhat important|Important|Very important",
    "Not at all|Slightly|Moderately|Very|Extremely",
    "Not at all|A little bit|Somewhat|Quite a bit|Very much",
    "Very inaccurate|Moderately inaccurate|Slightly inaccurate|Slightly accurate|Very accurate",
    "Never|Very rarely|Rarely|Sometimes|Often|Very often|Always",
    "Never|Less than monthly|Monthly|Weekly|A few times a week|Daily",
    "Not at all|Several days|More than half the days|Nearly every day",
    "Very poor|Poor|Fair|Good|Very good|Excellent",
    "Much worse|Worse|About the same|Better|Much better",
    "Definitely not|Probably not|Maybe|Probably|Definitely",
    "VERY_LOW|LOW|MEDIUM|HIGH|VERY_HIGH",
    "none|mild|moderate|severe",
    "XS|S|M|L|XL",
    "small|medium|large|extra large",
    "<5|5-9|10-19|20+",
    "Under 18|18 to 24|25 to 64|65 or older",
    "Less than $10,000|$10,000 - $49,999|$50k-$99k|$100,000 or more",
    "(-inf, -1.5]|(-1.5, 2]|(2,100]|(100, inf]",
    "None|30 min|2 hours|1 day|3 weeks",
    "1 - Poor|2|3|10 - Superb",
    "Stage I|Stage IIa|Stage IIb|Stage IV|Stage IX",
]


@pytest.mark.parametrize("scale", SCALES)
def test_labels_take_their_evident_order(scale):
    steps = scale.split("|")
    column = encode(table(sorted(steps))).columns[0]
    assert (column.kind, column.levels) == ("ordinal", tuple(steps))


@pytest.mark.parametrize(
    "labels",
    [
        "red|green|blue",
        "a|b|c",
        "low|high|purple",
        "No|Yes|Unknown",
        "store 1|store 2|store 3",
        "1Story|1.5Fin|1.5Unf",
        "employed|unemployed|retired",
        "left|right|both",
    ],
)
def test_other_labels_have_no_order(labels):
    assert encode(table(labels.split("|"))).columns[0].kind == "categorical"
