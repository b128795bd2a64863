"""Lipid species in the shorthand of Liebisch et al. (J. Lipid Res. 61, 2020), such as PC 34:2.

A species is a class with the total carbons and double bonds of its chains, which fix its formula.

The species that are looked for are those within each class's `carbons` and `oxygens`, whether or not a
database lists them. Others, such as the oxidised PC 34:2;O, are recognised only from a structure. The prefix
O- covers plasmalogens too, with their vinyl bond counted as a double bond.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from rdkit import Chem

from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.structures import Structure, parse_standardised
from mkl_sop.support.arrays import Floats

_GLYCEROL = "O[CH2][CH](O)[CH2]O"
_SPHINGOID = "[#6][CH](O)[CH](N)[CH2]O"
_CHOLESTEROL = "CC(C)CCCC(C)C1CCC2C3CC=C4CC(O)CCC4(C)C3CCC12C"
_ACYL = Chem.MolFromSmarts("[CX4][OX2,NX3][CX3](=O)[#6]")
_ALKYL_ETHER = Chem.MolFromSmarts("[CH2]([CX4]O)[OX2][#6;!R;!$(C=O)]")
_MOST_ADDED_OXYGENS = 3
_MOST_DOUBLE_BONDS_IN_A_CHAIN = 6


class Chain(NamedTuple):
    """The carbons and double bonds of one chain, or of all chains together, written as 18:1."""

    carbons: int
    double_bonds: int
    """A ring counts as one."""

    def __str__(self) -> str:
        return f"{self.carbons}:{self.double_bonds}"


Chains: TypeAlias = tuple[Chain, ...]


@dataclass(frozen=True, eq=False)
class LipidClass:
    """A lipid class, with the backbone and the kinds of chain that its species have."""

    name: str
    """The abbreviation, such as LPC. An ether class has the name of the ester class."""
    head: str
    """The head group, which gives the class's own fragments."""
    backbone: Formula
    """The molecule without its chains. A sphingoid base counts as a chain."""
    pattern: str
    """The SMARTS that a structure of this class must match."""
    carbons: range
    """The total chain carbons of the species that are looked for. A database may hold others."""
    acyls: int = 1
    is_ether: bool = False
    is_sphingoid: bool = False
    rings: int = 0
    oxygens: tuple[int, ...] = (0,)
    """The numbers of hydroxy groups on the chains that are looked for. A sphingoid base has two."""

    @property
    def chains(self) -> int:
        """The number of chains: acyl chains, an ether chain and a sphingoid base together."""
        return self.acyls + self.is_ether + self.is_sphingoid

    @property
    def has_glycerol(self) -> bool:
        """Whether it is a glycerolipid or a glycerophospholipid."""
        return self.pattern.startswith(_GLYCEROL)

    @cached_property
    def query(self) -> Chem.Mol:
        """The `pattern` as an RDKit query."""
        return Chem.MolFromSmarts(self.pattern)


@dataclass(frozen=True)
class Species:
    """A lipid class with the totals of its chains, such as PC 34:2 or Cer 34:1;O2."""

    lipid_class: LipidClass
    total: Chain
    oxygens: int
    """The oxygens on the chains, not counting those of acyl groups."""

    @cached_property
    def formula(self) -> Formula:
        """The formula of the neutral molecule."""
        (carbons, double_bonds), acyls = self.total, self.lipid_class.acyls
        chains = {"C": carbons, "H": 2 * (carbons - double_bonds - acyls), "O": acyls + self.oxygens}
        return self.lipid_class.backbone + Formula.of(chains)

    @property
    def leaves_positions_open(self) -> bool:
        """Whether its structures differ in sn-positions or double bonds, which a spectrum seldom shows.

        Sphingosine and cholesterol have their double bond in a usual place.
        """
        own = self.lipid_class
        return own.has_glycerol or own.chains > 1 or self.total.double_bonds > (not own.acyls)

    def __str__(self) -> str:
        return f"{self._start}{self.total}{self._ending}"

    def with_chains(self, chains: Chains) -> str:
        """Return the name that shows the single chains, such as PC 16:0_18:2 or Cer 18:1;O2/24:0.

        An ether chain or a sphingoid base must be the first of `chains`.
        """
        if self.lipid_class.is_sphingoid:
            return f"{self._start}{chains[0]}{self._ending}/{chains[1]}"
        return self._start + "_".join(map(str, chains))

    @property
    def _start(self) -> str:
        return f"{self.lipid_class.name} {'O-' * self.lipid_class.is_ether}"

    @property
    def _ending(self) -> str:
        return {0: "", 1: ";O"}.get(self.oxygens, f";O{self.oxygens}")


def _glycerolipids() -> Iterator[LipidClass]:
    glycerol = parse_formula("C3H8O3")
    for acyls, name, carbons in (
        (1, "MG", range(12, 27)),
        (2, "DG", range(24, 49)),
        (3, "TG", range(24, 73)),
    ):
        yield LipidClass(name, name, glycerol, _GLYCEROL, carbons, acyls)
        if acyls > 1:
            yield LipidClass(name, name, glycerol, _GLYCEROL, carbons[6:], acyls - 1, is_ether=True)


def _glycerophospholipids() -> Iterator[LipidClass]:
    for head, formula, pattern in (
        ("PC", "C8H20NO6P", "CC[N+](C)(C)C"),
        ("PE", "C5H14NO6P", "CC[NH2,NH3+]"),
        ("PS", "C6H14NO8P", "CC([NH2,NH3+])C(=O)O"),
        ("PG", "C6H15O8P", "[CH2][CH]([OH])[CH2][OH]"),
        ("PI", "C9H19O11P", "C1C(O)C(O)C(O)C(O)C1O"),
        ("PA", "C3H9O6P", ""),
    ):
        backbone, rings = parse_formula(formula), int(head == "PI")
        whole = f"{_GLYCEROL}P(=O)([OX1,OH]){f'O{pattern}' if pattern else '[OX1,OH]'}"
        for name, chains, carbons in ((head, 2, range(24, 51)), (f"L{head}", 1, range(12, 29))):
            yield LipidClass(name, head, backbone, whole, carbons, chains, rings=rings)
            ethers = carbons[4 * (chains - 1) :]
            yield LipidClass(name, head, backbone, whole, ethers, chains - 1, is_ether=True, rings=rings)


def _sphingolipids() -> Iterator[LipidClass]:
    bases, ceramides, sugar = range(14, 23), range(28, 49), "C1OC(CO)C(O)C(O)C1O"
    for name, formula, pattern, carbons, rings in (
        ("SPB", "NH3", "", bases, 0),
        ("SPBP", "H4NO3P", "P(=O)(O)O", bases, 0),
        ("Cer", "NH3", "", ceramides, 0),
        ("CerP", "H4NO3P", "P(=O)(O)O", ceramides, 0),
        ("SM", "C5H15N2O3P", "P(=O)(O)OCC[N+](C)(C)C", ceramides, 0),
        ("HexCer", "C6H13NO5", sugar, ceramides, 1),
        ("Hex2Cer", "C12H23NO10", sugar, ceramides, 2),
    ):
        acyls = int(carbons is ceramides)
        oxygens = (2, 3, 4) if name in ("Cer", "HexCer") else (2, 3)
        backbone, whole = parse_formula(formula), _SPHINGOID + pattern
        yield LipidClass(name, name, backbone, whole, carbons, acyls, False, True, rings, oxygens)


CLASSES = (
    *_glycerolipids(),
    *_glycerophospholipids(),
    *_sphingolipids(),
    LipidClass("CE", "CE", parse_formula("C27H46O"), _CHOLESTEROL, range(10, 29), rings=4),
    LipidClass(
        "CAR", "CAR", parse_formula("C7H15NO3"), "C[N+](C)(C)CC(O)CC(=O)O", range(2, 27), oxygens=(0, 1, 2)
    ),
    # Cholesterol alone. The shorthand counts its whole skeleton as the chain.
    LipidClass("ST", "ST", Formula.of({"H": -6}), _CHOLESTEROL, range(27, 28), 0, rings=4, oxygens=(1,)),
)


def most_double_bonds(carbons: int, chains: int = 1) -> int:
    """Return the most double bonds that natural chains with this total of carbons have.

    In natural chains, double bonds stand three carbons apart.
    """
    return min(_MOST_DOUBLE_BONDS_IN_A_CHAIN * chains, max((carbons - 4 * chains) // 3, int(carbons > 2)))


def sought_species(formula: Formula) -> list[Species]:
    """Return the species of this neutral formula that are looked for."""
    return [
        own for own in species_between(formula.mass - 1e-6, formula.mass + 1e-6) if own.formula == formula
    ]


def species_between(low: float, high: float) -> list[Species]:
    """Return the species from `low` to `high` Da that are looked for, odd and rare chains included."""
    masses, species = _sought()
    return species[masses.searchsorted(low) : masses.searchsorted(high, "right")]


@cache
def _sought() -> tuple[Floats, list[Species]]:
    def double_bonds(own: LipidClass, carbons: int) -> range:
        if not own.chains:
            return range(1, 2)
        most = most_double_bonds(carbons, own.chains)
        return range(1 + (min(most, own.chains * 2) if own.is_sphingoid else most))

    every = [
        Species(own, Chain(carbons, count), oxygens)
        for own in CLASSES
        for carbons in own.carbons
        for count in double_bonds(own, carbons)
        for oxygens in own.oxygens
    ]
    every.sort(key=lambda species: species.formula.mass)
    return np.array([species.formula.mass for species in every]), every


def species_of(structure: Structure) -> Species | None:
    """Return the species of a structure, or `None` if it is no lipid of the `CLASSES`."""
    possible = () if structure.charge else _species_of_formula(structure.formula)
    return _matching(structure.smiles, possible) if possible else None


@lru_cache(maxsize=4096)
def _species_of_formula(formula: Formula) -> tuple[Species, ...]:
    """Return all species of this formula, including oxidised ones and others that are not looked for."""
    found = []
    for own in _classes_by_heteroatoms().get(_heteroatoms(formula), ()):
        chains = formula - own.backbone
        carbons, oxygens = chains["C"], chains["O"] - own.acyls
        species = Species(own, Chain(carbons, carbons - own.acyls - chains["H"] // 2), oxygens)
        # Short chains, as in triacetin, make no lipid. The platelet-activating factor has 18 carbons in two.
        has_chains = carbons >= own.carbons[0] * 0.6 and species.total.double_bonds >= 0
        if has_chains and 0 <= oxygens - own.oxygens[0] <= _MOST_ADDED_OXYGENS * bool(own.chains):
            found += [species] * (species.formula == formula)
    return tuple(found)


def _heteroatoms(formula: Formula) -> tuple[tuple[str, int], ...]:
    """Return the counts of the elements other than C, H and O, which only the backbone can supply."""
    return tuple(atom for atom in formula.atoms if atom[0] not in ("C", "H", "O"))


@cache
def _classes_by_heteroatoms() -> dict[tuple[tuple[str, int], ...], list[LipidClass]]:
    classes: dict[tuple[tuple[str, int], ...], list[LipidClass]] = {}
    for own in CLASSES:
        classes.setdefault(_heteroatoms(Species(own, Chain(18, 0), own.oxygens[0]).formula), []).append(own)
    return classes


@lru_cache(maxsize=16_384)
def _matching(smiles: str, possible: tuple[Species, ...]) -> Species | None:
    mol = parse_standardised(smiles)
    # Chains may hold cyclopropanes and epoxides.
    rings = sum(len(ring) > 3 for ring in mol.GetRingInfo().AtomRings())
    acyls, ethers = (len(mol.GetSubstructMatches(query)) for query in (_ACYL, _ALKYL_ETHER))
    fitting = (
        species
        for species in possible
        if (rings, acyls, ethers) == ((own := species.lipid_class).rings, own.acyls, own.is_ether)
        and mol.HasSubstructMatch(own.query)
    )
    # A hexosylceramide holds a ceramide, so the larger backbone counts.
    return max(fitting, key=lambda species: species.lipid_class.backbone.mass, default=None)
