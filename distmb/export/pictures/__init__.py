"""Pictures of a network or a blanket: SVG, PNG, and a page to explore."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from distmb.export.pictures.drawing import draw
from distmb.export.pictures.page import page
from distmb.export.pictures.scene import scene_of

if TYPE_CHECKING:
    from distmb.model.blanket import Blanket
    from distmb.model.network import Network


def render(result: Network | Blanket, format: Literal["svg", "png", "html"] | str) -> bytes:
    """The bytes of a picture file.

    SVG and PNG show a part of a graph too large to read, and say so; the page holds all of it.
    """
    scene = scene_of(result)
    return page(scene) if format == "html" else draw(scene.excerpt(), format)
