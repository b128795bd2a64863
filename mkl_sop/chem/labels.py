"""The masses of isotope-labelled compounds, such as the internal standard caffeine-d9."""

import re
import unicodedata

from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors

from mkl_sop.chem.formula import ATOM_MASS, parse_formula
from mkl_sop.chem.structures import parse_structure
from mkl_sop.support.errors import ParseError, quoted

# [13]C6, [13C]6, [13C6], (13C)6 and ^13C6. Deuterium has a letter of its own too.
_LABEL = re.compile(
    r"(?:\[(?P<a>[0-9]+)\]|[\[(^](?P<b>[0-9]+))(?P<symbol>[A-Z][a-z]?)(?P<within>[0-9]*)[\])]?(?P<after>[0-9]*)"
    r"|D(?![a-z])(?P<deuterons>[0-9]*)"
)


def mass_of_labelled_formula(text: str) -> float | None:
    """Return the monoisotopic mass in Da of a formula with isotope labels, such as C8HD9N4O2.

    The result is `None` if the formula has no label. A labelled one that is invalid raises `ParseError`.
    """
    text = unicodedata.normalize("NFKC", re.sub("([⁰¹²³⁴-⁹]+)(?=[A-Z])", r"^\1", "".join(text.split())))
    mass = 0.0
    for label in _LABEL.finditer(text):
        symbol, number = label["symbol"] or "H", int(label["a"] or label["b"] or 2)
        if symbol not in ATOM_MASS or not (
            of_one := Chem.GetPeriodicTable().GetMassForIsotope(symbol, number)
        ):
            raise ParseError(f"the formula {quoted(text)} has the unknown isotope {number}{symbol}")
        mass += of_one * int(label["within"] or label["after"] or label["deuterons"] or 1)
    if not mass:
        return None
    return mass + (parse_formula(rest).mass if (rest := _LABEL.sub("", text)) else 0.0)


def mass_of_labelled_structure(text: str) -> float | None:
    """Return the monoisotopic mass in Da of an isotope-labelled structure's largest component.

    The result is `None` if that component has no label, or if the text is unreadable.
    """
    with rdBase.BlockLogs():
        try:
            components = Chem.GetMolFrags(parse_structure(text), asMols=True)
        except (ParseError, ValueError, RuntimeError):
            return None
    mol = max(components, key=lambda component: component.GetNumHeavyAtoms(), default=None)
    return (
        float(Descriptors.ExactMolWt(mol))
        if mol and any(atom.GetIsotope() for atom in mol.GetAtoms())
        else None
    )
