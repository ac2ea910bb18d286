"""Pictures of a network or a blanket: figures (SVG, PNG, PDF), and a page to explore.

A result and the user's options become a `Scene` (scene.py), of which a readable part (parts.py) is
laid out (layout.py) and then drawn (figure.py) or put in a page (page.py).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from distmb.export.pictures.figure import figure
from distmb.export.pictures.options import read_options
from distmb.export.pictures.page import page
from distmb.export.pictures.parts import chosen_part, excerpt, strong_part
from distmb.export.pictures.scene import scene_of

if TYPE_CHECKING:
    from distmb.model.blanket import Blanket
    from distmb.model.network import Network


def render(result: Network | Blanket, format: str, **options: Any) -> bytes:
    """The bytes of an "svg", "png", "pdf" or "html" file. The options are those of `save`.

    A figure shows a part of a graph too large to read, and says so; the page holds all of it.
    """
    chosen = read_options(**options)
    scene = scene_of(result, chosen)
    part = chosen_part(scene, chosen)
    if format == "html":
        return page(scene, excerpt(part), chosen.at_least)
    return figure(excerpt(strong_part(part, chosen.at_least)), format)
