"""The words and lists of a BIF file.

The format allows only plain words, but bnlearn and pgmpy write names and states as they are, with
spaces and brackets. So a list is taken whole, up to its closing mark, and then split.
"""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_WORD = r""""[^"]*"?|(?:[^\s{}()\[\];|,"/]|/(?![/*]))++"""
_GAP = rf"(?:[\s,]|{_COMMENT})*+"
_TOKEN = re.compile(rf"{_GAP}({_WORD}|[{{}}()\[\];|])?", re.DOTALL)
_COMMENT_OR_QUOTE = re.compile(rf"""("[^"\n]*")|(?<![\w:])(?:{_COMMENT})""", re.DOTALL)
_WORDS = re.compile(r""""([^"]*)"|([^\s,"]+)""")
_BRACKETED_OR_PLAIN = re.compile(r"(?:[(\[][^()\[\]]*[)\]]|[^,])+")

# Where each kind of list ends: at its closing mark, if what follows fits.
ENDS = {
    "name": re.compile(r"\{"),
    "size": re.compile(r"\]"),
    "states": re.compile(rf"\}}(?={_GAP};)", re.DOTALL),
    "family": re.compile(rf"\)(?={_GAP}\{{)", re.DOTALL),
    "given": re.compile(r"\)(?=\s*+(?:/[/*]|[-+.\d][^()\[\];]*+;))"),
    "numbers": re.compile(";"),
}


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def __bool__(self) -> bool:
        return self._next()[0] is not None

    def take(self, *expected: str) -> str:
        token, self.at = self._next()
        if token is None:
            raise ValueError("the file ends too early")
        if expected and token not in expected:
            raise ValueError(f"expected {' or '.join(map(repr, expected))}, found {token[:40]!r}")
        return token

    def until(self, what: str) -> str:
        """The text of a list, without comments. `what` is a key of `ENDS`."""
        if not (end := ENDS[what].search(self.text, self.at)):
            raise ValueError(f"the file ends within the {what}")
        text, self.at = self.text[self.at : end.start()], end.end()
        if "/" in text:
            text = _COMMENT_OR_QUOTE.sub(lambda match: match[1] or " ", text)
        return text.strip()

    def numbers(self) -> list[float]:
        return list(map(float, self.until("numbers").replace(",", " ").split()))

    def property(self) -> list[str]:
        return list(iter(self.take, ";"))

    def line(self) -> int:
        return self.text.count("\n", 0, self.at) + 1

    def _next(self) -> tuple[str | None, int]:
        match = _TOKEN.match(self.text, self.at)
        assert match  # Every part of the pattern is optional.
        return match[1], match.end()


def unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def words(text: str) -> list[str]:
    """The items of a list in the older dialect, where commas are optional."""
    return [quoted or plain for quoted, plain in _WORDS.findall(text)]


def by_commas(text: str) -> list[str]:
    return list(map(unquote, text.split(",")))


def split_states(text: str, count: str) -> list[str]:
    """As many states as are declared. One may hold a comma: "(0, 1]" or "1,000"."""
    spaced = list(map(unquote, text.split(", ")))
    bracketed = list(map(unquote, _BRACKETED_OR_PLAIN.findall(text)))
    for states in by_commas(text), spaced, bracketed, words(text):
        if str(len(states)) == count and all(states):
            return states
    listed = max(len(by_commas(text)), len(words(text)) * ("," not in text))
    raise ValueError(f"{listed} states are listed where [ {count[:40]} ] are declared")


def split_known(text: str, choices: Sequence[Container[str]]) -> list[str] | None:
    """One item from each of the choices in turn, if that is what the text lists."""
    items: list[str] = []
    pending: list[str] = []
    for piece in text.split(","):
        pending.append(piece)
        if (
            len(items) < len(choices)
            and (item := unquote(",".join(pending))) in choices[len(items)]
        ):
            items.append(item)
            pending = []
    if pending or len(items) < len(choices):
        items = words(text)
    fits = len(items) == len(choices) and all(i in c for i, c in zip(items, choices, strict=True))
    return items if fits else None
