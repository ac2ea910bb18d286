"""The order of labels that are steps of a scale: "Agree", "very low", "20-29" or "Stage II"."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from distmb.data.types import ranges

MAX_STEPS = 50

# Each scale runs from its low end, through "/", to its high end. "=" joins words for one step.
SCALES = [
    "disagree=oppose=disapprove=against / agree=support=favor=favour=approve=in favor=in favour",
    "definitely not, no=false, probably not / probably, yes=true, definitely",
    "never=none of the time, almost never=hardly ever, rarely=seldom=a little of the time, "
    "occasionally, sometimes=some of the time / about half the time, often=frequently, "
    "regularly, usually=most of the time, almost always=nearly always, always=all of the time",
    "/ not at all=none, several days=several, more than half the days, most days=most, "
    "nearly every day, every day",
    "/ none=no=nothing=not at all, a little=little=a bit=a little bit, few=a few, "
    "some=somewhat, several, a moderate amount=moderately, quite a bit=quite a lot, "
    "many=much=a lot, very much=most=a great deal, all=extremely",
    "worst, terrible=awful, bad=unacceptable, poor, below average, fair / "
    "acceptable=adequate=satisfactory, above average, good, great, excellent, outstanding, best",
    "tiny, small=short=little=narrow=light=thin / large=big=tall=long=wide=heavy=thick, huge",
    "xxs, xs, s / m, l, xl, xxl=2xl, xxxl=3xl",
    "none=zero=no, lowest=minimum=min, low=lo=lower, lower middle=medium low=below average / "
    "upper middle=medium high=above average, elevated, high=hi=upper=higher, "
    "highest=maximum=max=extreme, critical=urgent",
    "/ none=no=absent=normal=healthy, trace=minimal, mild=slight=minor=light=weak, moderate, "
    "moderately severe, severe=major=serious=heavy=strong, critical=extreme=profound, fatal",
    "worse=worsened=decreased=less=fewer=negative / better=improved=increased=more=positive",
    "freezing, cold, cool / mild, warm, hot",
    "slow=easy=cheap=weak=sad=early=liberal=left / "
    "fast=hard=difficult=expensive=strong=happy=late=conservative=right",
    "underweight / normal weight=healthy weight, overweight, obese",
    "/ infant, child, teen=teenager=adolescent, young=youth=young adult, adult, "
    "middle aged=middle age=middle, old=senior=elderly",
    "/ novice, beginner=basic=junior, intermediate=mid, advanced=senior, expert",
    "/ none, primary=elementary, less than high school, some high school, secondary=high school="
    "high school graduate, some college, associate, tertiary=college=university=bachelor=bachelors="
    "college graduate, master=masters=postgraduate, doctorate=phd",
    "/ first, second, third, fourth, fifth, sixth",
    "/ bronze, silver, gold, platinum",
    "/ never=not at all, "
    + ", ".join(
        f"less than once a {period}=less than {adverb}, once a {period}={adverb}=every {period}, "
        f"twice a {period}, a few times a {period}=several times a {period}"
        for period, adverb in [
            ("year", "yearly"),
            ("month", "monthly"),
            ("week", "weekly"),
            ("day", "daily"),
        ]
    ),
]
# How far a word moves a step away from the middle of its scale. Steps are 1 apart.
DEGREES = {
    **dict.fromkeys(["completely", "totally", "entirely", "fully", "definitely"], 0.45),
    "extremely": 0.4,
    **dict.fromkeys(["very", "strongly", "highly", "much", "extra"], 0.3),
    **dict.fromkeys(["quite", "mostly", "pretty", "probably"], -0.1),
    **dict.fromkeys(["fairly", "rather", "tend to"], -0.15),
    "moderately": -0.2,
    **dict.fromkeys(["somewhat", "partly", "partially"], -0.3),
    **dict.fromkeys(["slightly", "mildly", "a little", "a bit"], -0.4),
}
DENIALS = {"not at all": -1.5, "not very": -0.5, "not too": -0.5, "not so": -0.5, "not": -1}

_DEGREE = re.compile(rf"\b(?:{'|'.join(DEGREES)})\b")
_DENIAL = re.compile(rf"\b(?:{'|'.join(DENIALS)})\b")
_MIDDLE = re.compile(
    r"neutral|neither.*|undecided|medium|med|mid|middle|moderate|average|normal|typical|ok|okay"
    r"|maybe|mixed|intermediate|(?:about )?(?:the )?same|no change|unchanged|stable|cent(?:er|re)"
)
_NO_ANSWER = re.compile(
    r"(?:i )?(?:dont|do not) know.*|dk|not sure|unsure|no opinion|cant say|refus(?:ed|al).*"
    r"|prefer not to \w+|no answer|no response|not (?:applicable|asked|answered|stated)"
    r"|inapplicable|does not apply|unknown|missing.*"
)


@lru_cache(maxsize=256)  # The questions of a survey share their answers.
def evident_order(labels: frozenset[str]) -> tuple[str, ...] | None:
    """The labels from lowest to highest, if each has a place of its own on one scale.

    Answers such as "Don't know" go in the middle, where they bend a trend least.
    """
    aside = sorted(filter(is_no_answer, labels))
    steps = sorted(labels.difference(aside))
    if len(steps) < 3:
        return None
    places = ranges.places(steps) or _places_of_words(list(map(_words, steps)))
    if places is None:
        return None
    order = [label for _, label in sorted(zip(places, steps, strict=True))]
    return (*order[: len(order) // 2], *aside, *order[len(order) // 2 :])


def is_no_answer(label: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(_words(label)))


def _words(label: str) -> str:
    """In lower case and apart: "VeryLow", "very_low" and "vlow" all give "very low"."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    text = " ".join(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", text)))
    return re.sub(r"^v ?(?=low|high|good|bad|poor|small|large)", "very ", text)


def _steps(scale: str) -> dict[str, float]:
    """Each word's distance from the middle of its scale."""
    low, high = ([step for step in half.strip().split(", ") if step] for half in scale.split("/"))
    places = [*range(-len(low), 0), *range(1, len(high) + 1)]
    steps = zip(low + high, places, strict=True)
    return {word: place for step, place in steps for word in step.split("=")}


_KNOWN = [_steps(scale) for scale in SCALES]


def _places_of_words(labels: list[str]) -> list[float] | None:
    # A word can be on several scales, so the one that lists most of the labels is asked first.
    known = sorted(_KNOWN, key=lambda scale: -sum(label in scale for label in labels))
    for scale in [*known, *_scale_of_one_word(labels)]:
        places = []
        for label in labels:
            if (place := _place(label, scale)) is None or place in places:
                break
            places.append(place)
        else:
            return places
    return None


def _scale_of_one_word(labels: list[str]) -> list[dict[str, float]]:
    """Any word with degrees makes a scale: "very unlikely", "not at all important"."""
    if not any(map(_DEGREE.search, labels)):
        return []
    words = [_bare(label) for label in labels if not _MIDDLE.fullmatch(label)]
    word = min(filter(None, words), key=lambda word: (len(word), word), default="")
    opposites = [prefix + word for prefix in ("un", "dis", "in", "im", "ir")]
    return [{"": 1, word: 1, **dict.fromkeys(opposites, -1)}]


@lru_cache(maxsize=256)
def _bare(label: str) -> str:
    return " ".join(_DEGREE.sub("", _DENIAL.sub("", label)).split())


def _place(label: str, scale: Mapping[str, float]) -> float | None:
    if label in scale:
        return scale[label]
    if _MIDDLE.fullmatch(label):
        return 0
    if (place := scale.get(_bare(label))) is None:
        return None
    if denial := _DENIAL.search(label):
        return place * DENIALS[denial[0]]
    degree = sum(DEGREES[word] for word in _DEGREE.findall(label))
    return place + degree if place > 0 else place - degree
