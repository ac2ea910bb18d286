"""`--given` and `--do`, read as the keywords of a query."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from distmb.data.table import Column
    from distmb.model.network import Model

Given = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="What is seen: a value, or a range such as 60..70 or 60.. (ends included); "
        "repeatable. Repeat a name for a choice of values.",
    ),
]
Do = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="What is set from outside; repeatable.")
]


def conditions(model: "Model", given: list[str] | None, do: list[str] | None) -> dict[str, Any]:
    columns = {column.name: column for column in model.columns}
    seen, done = _by_name("--given", given, columns), _by_name("--do", do, columns)
    if repeated := [name for name, texts in done.items() if len(texts) > 1]:
        raise ValueError(f"--do sets {repeated[0]!r} more than once; give it one value")
    evidence = {name: _evidence(columns.get(name), texts) for name, texts in seen.items()}
    return {"given": evidence, "do": {name: texts[0] for name, texts in done.items()}}


def _by_name(option: str, texts: list[str] | None, names: dict[str, Any]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in texts or ():
        # A name may hold "=" itself, and so may a level such as <=5.
        if not (places := [i for i, character in enumerate(text) if character == "="]):
            raise ValueError(f"{option} takes NAME=VALUE, not {text!r}")
        at = next((i for i in reversed(places) if text[:i] in names), places[0])
        found.setdefault(text[:at], []).append(text[at + 1 :])
    return found


def _evidence(column: "Column | None", texts: list[str]) -> Any:
    if len(texts) > 1:
        return texts
    low, dots, high = texts[0].partition("..")
    is_level = column is not None and texts[0] in map(str, column.levels)
    return (low or None, high or None) if dots and not is_level else texts[0]
