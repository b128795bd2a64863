"""Adducts, compared by composition so that every spelling of one ion is equal.

For example, [M+FA-H]-, [M+HCOO]-, M+formate and MZmine's [M+FA]- are one ion.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from mkl_sop.chem.formula import ATOM_MASS, ELECTRON_MASS, HYDROGEN, Formula, parse_formula
from mkl_sop.support import limits
from mkl_sop.support.errors import ParseError, quoted

_ABBREVIATIONS = {
    "h20": "H2O",  # a common slip in public tables
    "fa": "CH2O2",
    "hfa": "CH2O2",
    "formate": "CHO2",
    "hac": "C2H4O2",
    "hoac": "C2H4O2",
    "acoh": "C2H4O2",
    "aa": "C2H4O2",
    "ac": "C2H3O2",
    "oac": "C2H3O2",
    "aco": "C2H3O2",
    "acetate": "C2H3O2",
    "acn": "C2H3N",
    "mecn": "C2H3N",
    "meoh": "CH4O",
    "etoh": "C2H6O",
    "isoprop": "C3H8O",
    "ipa": "C3H8O",
    "dmso": "C2H6OS",
    "tfa": "C2HF3O2",
}
# Elements that adducts are made of. Reading only these makes letter case unimportant: NA is sodium.
_ELEMENT = re.compile(r"(Na|Li|Cl|Br|Ca|Mg|Fe|Zn|Cu|Ag|Al|[CHNOSPKFI])([0-9]{0,3})", re.IGNORECASE)
_CHARGE_CARRIERS = {"H": 1, "Na": 1, "K": 1, "Li": 1, "Ag": 1, "H4N": 1, "Ca": 2, "Mg": 2}
_CHARGE_CARRIERS |= dict.fromkeys(["Cl", "Br", "I", "F", "CHO2", "C2H3O2", "NO3", "HO"], -1)
_ACID_OR_ANION = re.compile(r"\+([0-9]?)(?:T?FA|AA)(?![a-z0-9])", re.IGNORECASE)
_ISOTOPES = re.compile(r"\+ ?([1-9]?)i(?![A-Za-z0-9])")
_TYPOGRAPHY = str.maketrans("−–—‐⁺⁻₀₁₂₃₄₅₆₇₈₉²³()", "----+-012345678923[]", "*•·.^")
_BRACKETED_GROUP = re.compile(r"(?<=[0-9+-])\[([A-Z][A-Za-z0-9]+)\]")
_TERMS = r"(?P<molecules>[1-9]?)(?:M|Cat)(?P<terms>(?:[+-][0-9]{0,2}(?:[a-z][a-z0-9]{0,15}|\?))*)"
_CHARGE = r"(?P<charge>[0-9]?[+-]|[+-][0-9]|\+{2,4}|-{2,4})?"
_NOTATIONS = (
    re.compile(rf"\[{_TERMS}\]\[?{_CHARGE}\]?", re.IGNORECASE),
    re.compile(rf"\[?{_TERMS}\[?{_CHARGE}\]?", re.IGNORECASE),
)


@dataclass(frozen=True)
class Adduct:
    """The ion made of `molecules` × M, changed by `change`. `change=None` states the charge alone."""

    change: Formula | None
    charge: int
    molecules: int = 1

    @property
    def sign(self) -> int:
        """The polarity: 1 for a cation and −1 for an anion."""
        return 1 if self.charge > 0 else -1

    @property
    def is_bare(self) -> bool:
        """Whether it is [M]+ or the like: a permanent ion, or a radical ion of a neutral molecule."""
        return self.change == Formula() and self.molecules == 1

    def ion_formula(self, molecule: Formula) -> Formula:
        """Return the formula of this ion of a molecule. A loss that it cannot make gives negative counts."""
        return _ion_formula(molecule, self.molecules, self.change)

    def mz(self, mass: float) -> float:
        """Return the m/z of this ion of a molecule of this mass in Da, allowing for the electrons."""
        return (mass * self.molecules + self._added_mass) / abs(self.charge)

    def molecule_mass(self, mz: float) -> float:
        """Return the mass in Da of one molecule M whose ion has this m/z."""
        return (mz * abs(self.charge) - self._added_mass) / self.molecules

    @cached_property
    def _added_mass(self) -> float:
        return (self.change.mass if self.change else 0.0) - self.charge * ELECTRON_MASS

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        molecules = str(self.molecules) if self.molecules > 1 else ""
        size = str(abs(self.charge)) if abs(self.charge) > 1 else ""
        return f"[{molecules}M{_spell(self.change)}]{size}{'+' if self.charge > 0 else '-'}"


@lru_cache(maxsize=1024)
def parse_adduct(text: str, sign: int | None = None) -> Adduct:
    """Return the adduct for any common spelling, or raise `ParseError`.

    `sign` is used only where the text does not settle the polarity.
    """
    plain = "".join(text.translate(_TYPOGRAPHY).split()) if len(text) < 100 else ""
    plain = _BRACKETED_GROUP.sub(r"\1", plain)
    match = next(filter(None, (notation.fullmatch(plain) for notation in _NOTATIONS)), None)
    if not match:
        raise ParseError(f"{quoted(text)} is not an adduct such as [M+H]+")
    change, implied_charge = _read_terms(match["terms"], text)
    charge = _read_charge(match["charge"]) if match["charge"] else implied_charge or sign
    if not charge or abs(charge) > limits.CHARGE:
        raise ParseError(f"the adduct {quoted(text)} does not state a usable charge")
    # MZmine writes [M+FA]- for formate: where the charges do not add up, such an acid is its anion.
    if change is not None and charge < 0 and 0 < implied_charge - charge <= _count_acids(match["terms"]):
        change -= HYDROGEN * (implied_charge - charge)
    return Adduct(change, charge, int(match["molecules"] or 1))


def split_isotopes(text: str) -> tuple[str, int]:
    """Return an adduct's text without its isotope term, and the number of heavy isotopes.

    NIST writes [M+H+2i]+ for the isotopologue M+2, which gives "[M+H]+" and 2.
    """
    match = _ISOTOPES.search(text)
    return (text[: match.start()] + text[match.end() :], int(match[1] or 1)) if match else (text, 0)


def _count_acids(terms: str) -> int:
    return sum(int(times or 1) for times in _ACID_OR_ANION.findall(terms))


def _read_charge(text: str) -> int:
    size = int(text.strip("+-") or len(text))
    return -size if "-" in text else size


def _read_terms(terms: str, text: str) -> tuple[Formula | None, int]:
    """Return the change of formula in terms such as +H-H2O, and the charge that they imply."""
    change, charge = Formula(), 0
    for operator, times, group in re.findall(r"([+-])([0-9]*)([^+-]+)", terms):
        if group == "?":
            return None, 0
        factor = int(times or 1) * (1 if operator == "+" else -1)
        if group == "e":
            charge -= factor
            continue
        formula = _read_group(group, text)
        change += formula * factor
        charge += _CHARGE_CARRIERS.get(str(formula), 0) * factor
    return change, charge


def _read_group(group: str, text: str) -> Formula:
    if group == "i":
        raise ParseError(f"the adduct {quoted(text)} is an isotope peak, not the monoisotopic ion")
    if group.lower() in _ABBREVIATIONS:
        return parse_formula(_ABBREVIATIONS[group.lower()])
    if group in ATOM_MASS:
        return parse_formula(group)
    # An in-source fragment may lose any of its molecule's elements, and is written in Hill order.
    with suppress(ParseError):
        if str(formula := parse_formula(group)) == group:
            return formula
    if _ELEMENT.sub("", group):
        raise ParseError(f"the adduct {quoted(text)} has the unknown part {group}")
    return parse_formula("".join(symbol.capitalize() + count for symbol, count in _ELEMENT.findall(group)))


_CANONICAL_SPELLINGS = {
    _read_terms(terms, terms)[0]: terms
    for terms in (
        *("+NH4", "+H-H2O", "+H-2H2O", "+H-3H2O", "+H-NH3", "+HCOO", "+CH3COO", "-H-H2O", "-H-CO2", "-CH3"),
        *("+H+Na", "+H+K", "+H+NH4", "+2Na-H", "+Na-2H", "+K-2H", "+H+CH3CN", "+H+CH3OH", "+CF3COO"),
        *("+HCOO-H2O", "+NH4-H2O"),
    )
}


def _spell(change: Formula | None) -> str:
    if change is None:
        return "+?"
    if change in _CANONICAL_SPELLINGS:
        return _CANONICAL_SPELLINGS[change]
    spelling = ""
    for operator, direction in (("+", 1), ("-", -1)):
        part = Formula.of({symbol: n * direction for symbol, n in change.atoms if n * direction > 0})
        if len(part.atoms) == 1:
            symbol, count = part.atoms[0]
            spelling += f"{operator}{count if count > 1 else ''}{symbol}"
        elif part.atoms:
            spelling += f"{operator}{part}"
    return spelling


@lru_cache(maxsize=1024)
def _ion_formula(molecule: Formula, molecules: int, change: Formula | None) -> Formula:
    return molecule * molecules + (change or Formula())
