"""Structures as compact SVG, drawn by RDKit."""

import re
from dataclasses import dataclass

from markupsafe import Markup, escape
from rdkit import rdBase
from rdkit.Chem.Draw import rdMolDraw2D

from mkl_sop.chem.tautomers import Mol

WIDTH, HEIGHT = 240, 170
_PATH = re.compile(r"<path (?:class='[^']*' )?d='([^']*)'")
_SPACE_BY_COMMAND = re.compile(r"(?<=[A-Z])\s+|\s+(?=[A-Z])")
_TEXT = re.compile(r"<text x='([-\d.]+)' y='([-\d.]+)'[^>]*font-size:([\d.]+)px[^>]*>([^<]*)<")


@dataclass(frozen=True)
class Drawing:
    """A structure's 2D depiction, in pixels on a canvas of WIDTH × HEIGHT."""

    lines: str
    """The bonds, as the data of one SVG path."""
    letters: list[tuple[float, float, float, str]]
    """The characters of the atom labels, each as (x, y, font size, character)."""
    atoms: list[tuple[float, float]]
    """The (x, y) of each atom."""

    @property
    def shapes(self) -> Markup:
        """The markup that goes inside an <svg> element."""
        letters = (
            f'<text x="{x}" y="{y}" font-size="{size:g}">{escape(letter)}</text>'
            for x, y, size, letter in self.letters
        )
        return Markup(f'<path fill="none" stroke="currentColor" d="{escape(self.lines)}"/>{"".join(letters)}')


def draw(mol: Mol) -> Drawing | None:
    """Return a drawing of the molecule, or `None` if RDKit cannot draw it.

    It is black, so that colour is left to the marks. Joining the paths leaves a tenth of the size of RDKit's
    SVG.
    """
    drawer = rdMolDraw2D.MolDraw2DSVG(WIDTH, HEIGHT, -1, -1, True)
    options = drawer.drawOptions()
    options.clearBackground = False
    options.fixedBondLength = 26
    options.prepareMolsBeforeDrawing = False
    options.padding = 0.07
    options.useBWAtomPalette()
    with rdBase.BlockLogs():
        try:
            drawer.DrawMolecule(rdMolDraw2D.PrepareMolForDrawing(mol, addChiralHs=False))
        except (ValueError, RuntimeError, TypeError):
            return None
    drawer.FinishDrawing()
    text = drawer.GetDrawingText()
    lines = _SPACE_BY_COMMAND.sub("", "".join(_PATH.findall(text)))
    letters = [(float(x), float(y), float(size), letter) for x, y, size, letter in _TEXT.findall(text)]
    points = map(drawer.GetDrawCoords, range(mol.GetNumAtoms()))
    return Drawing(lines, letters, [(round(point.x, 1), round(point.y, 1)) for point in points])
