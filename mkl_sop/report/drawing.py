"""Structures as compact inline SVG."""

import re
from functools import lru_cache

from markupsafe import Markup
from rdkit import Chem, rdBase
from rdkit.Chem.Draw import rdMolDraw2D

WIDTH, HEIGHT = 220, 160
_PATH = re.compile(r"<path (?:class='[^']*' )?d='([^']*)' (?:style='([^']*)'|fill='(#\w+)')")
_STROKE, _FILL = re.compile(r"stroke:(#\w+)"), re.compile(r"fill:(#\w+)")
_DARK_ENOUGH_TO_READ = {9: (0, 0.45, 0.45), 16: (0.6, 0.45, 0), 17: (0, 0.5, 0), 15: (0.75, 0.35, 0)}


@lru_cache(maxsize=4096)
def draw(smiles: str) -> Markup:
    """RDKit's drawing with all paths of one colour joined, which is under a third of the size."""
    drawer = rdMolDraw2D.MolDraw2DSVG(WIDTH, HEIGHT)
    options = drawer.drawOptions()
    options.clearBackground = False
    options.fixedBondLength = 24
    options.updateAtomPalette(_DARK_ENOUGH_TO_READ)
    with rdBase.BlockLogs():
        try:
            rdMolDraw2D.PrepareAndDrawMolecule(drawer, Chem.MolFromSmiles(smiles))
        except (ValueError, RuntimeError, TypeError):
            return Markup("<p>{}</p>").format(smiles)
    drawer.FinishDrawing()
    paths: dict[str, list[str]] = {}
    for shape, style, letter_colour in _PATH.findall(drawer.GetDrawingText()):
        fill, stroke = _FILL.search(style), _STROKE.search(style)
        paint = f'fill="{letter_colour or (fill[1] if fill else "none")}"'
        paint += f' stroke="{stroke[1]}"' if stroke else ""
        paths.setdefault(paint, []).append(
            re.sub(r" ?([A-Z]) ?", r"\1", " ".join(shape.replace(",", " ").split()))
        )
    body = "".join(f'<path {paint} d="{"".join(shapes)}"/>' for paint, shapes in paths.items())
    opening = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">').format(WIDTH, HEIGHT, smiles)
    return opening + Markup(body + "</svg>")
