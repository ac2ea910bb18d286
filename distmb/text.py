"""Users' text, made safe to show."""

import re

# Control characters, marks that reorder or break a line, and code points that XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    r"""Spell out control characters, so that a name cannot steer a terminal or break a picture.

    >>> print(printable("très\x1b[2J\nbon"))
    très\x1b[2J\nbon
    """
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(text))
