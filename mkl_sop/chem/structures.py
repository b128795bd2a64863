"""Standardisation: the one path by which training structures and candidates become comparable.

Stereochemistry is removed, and all but permanent charges are neutralised. Of a salt, the largest organic part
that is no usual counter-ion or solvent is kept. A chelated metal stays with its ligand. A cation with an acid
group, such as carnitine, becomes its inner salt.

Invalid, generic and isotope-labelled structures are rejected, as are those beyond the size limits of
`support.limits`. Unusual resonance forms, as of diazo compounds, are not unified, so such a compound may
score differently as SMILES and as InChI.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache

from rdkit import Chem, rdBase
from rdkit.Chem import rdinchi, rdMolDescriptors
from rdkit.Chem.MolStandardize import rdMolStandardize

from mkl_sop.chem.chelates import chelate, split_complex
from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.formula import HYDROGEN, Formula, parse_formula
from mkl_sop.chem.tautomers import Mol, canonical_form, settle
from mkl_sop.support import limits
from mkl_sop.support.errors import ParseError, quoted

# Raise this whenever a change here, in tautomers.py or in chelates.py can alter a result: stored databases
# are then redone.
STANDARDISER_VERSION = 2
RDKIT_VERSION: str = rdBase.rdkitVersion

_NITRO = "|".join(map(re.escape, ("[N+](=O)[O-]", "[N+]([O-])=O", "O=[N+]([O-])", "[O-][N+](=O)")))
_PLAIN_SMILES = re.compile(rf"(?:{_NITRO}|Cl|Br|\[(?:[CSP]@@?H?|N@@?|nH)\]|[CNOFPSIcnos0-9()=#%/\\-])+")
_CHARGED_OR_RARE_ATOM = Chem.MolFromSmarts("[!+0,!#6&!#7&!#8&!#9&!#15&!#16&!#17&!#35&!#53]")
_WILDCARD = Chem.MolFromSmarts("[#0]")
_CARBON = Chem.MolFromSmarts("[#6]")
_BOUND_ALKALI = Chem.MolFromSmarts("[Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba,Zn,Ag;+0]-[O,S,NX3]")
_CHARGE_SEPARATED_OXIDE = Chem.MolFromSmarts("[#16+,#15+,#34+,#33+]-[O-]")
_PERMANENT_CATION = Chem.MolFromSmarts("[+;H0;!$(*~[-])]")
_ACID = Chem.MolFromSmarts("[OX2H][C,S,P]=O")
_INCHI_LAYERS_WITHOUT_HYDROGEN = re.compile(r"InChI=1S/[^/]*(?:/c[^/]*)?")
# Organic partners that can outweigh the compound that they form a salt with.
_COUNTER_IONS = frozenset(
    Chem.CanonSmiles(smiles)
    for smiles in (
        "CC(=O)O",
        "O=C(O)C(F)(F)F",
        "O=C(O)C(=O)O",
        "O=C(O)C=CC(=O)O",
        "O=C(O)CCC(=O)O",
        "O=C(O)CC(O)C(=O)O",
        "O=C(O)C(O)C(O)C(=O)O",
        "O=C(O)CC(O)(CC(=O)O)C(=O)O",
        "O=C(O)C(O)C(O)C(O)C(O)CO",
        "CS(=O)(=O)O",
        "COS(=O)(=O)O",
        "O=S(=O)(O)C(F)(F)F",
        "O=S(=O)(O)c1ccccc1",
        "Cc1ccc(S(=O)(=O)O)cc1",
        "O=[N+]([O-])c1cc([N+](=O)[O-])c(O)c([N+](=O)[O-])c1",
        "O=C(O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O",
        "C1CCC(NC2CCCCC2)CC1",
        "CNCC(O)C(O)C(O)C(O)CO",
        "NC(CO)(CO)CO",
        "OCCNCCO",
        "OCCN(CCO)CCO",
        "O=S(=O)(NS(=O)(=O)C(F)(F)F)C(F)(F)F",
    )
)
_SOLVENTS = frozenset(map(Chem.CanonSmiles, ("CO", "CCO", "CC(C)O", "CC(C)=O", "CS(C)=O", "CC#N", "OC=O")))
_uncharger = rdMolStandardize.Uncharger()
_protonator = rdMolStandardize.Uncharger(force=True)


@dataclass(frozen=True, eq=False)
class Structure:
    """A 2D structure without salts, neutral unless its charge is permanent."""

    smiles: str
    inchikey: str
    tautomer_key: str
    """The first InChIKey block of the canonical tautomer."""
    formula: Formula
    charge: int
    fingerprint: Fingerprint

    @property
    def block(self) -> str:
        """The first block of the InChIKey, which encodes the connectivity without stereochemistry."""
        return self.inchikey[:14]

    @property
    def identity(self) -> str:
        """A text that tells candidates apart once their duplicates have been merged."""
        return self.tautomer_key

    @property
    def formula_text(self) -> str:
        """The formula with any permanent charge, such as C5H14NO+."""
        return self.formula.with_charge(self.charge)

    @property
    def is_inner_salt(self) -> bool:
        """Whether it is a permanent cation that is stored without an acid proton, as carnitine is."""
        if self.charge or "+" not in self.smiles:
            return False
        return bool(Chem.MolFromSmiles(self.smiles).HasSubstructMatch(_PERMANENT_CATION))

    def has_formula(self, formula: Formula) -> bool:
        """Return whether a stated formula is this structure's or, for an inner salt, that of its cation."""
        return formula == self.formula or (formula == self.formula + HYDROGEN and self.is_inner_salt)

    def is_same_compound(self, other: "Structure") -> bool:
        """Return whether both have the same InChIKey first block, or are tautomers of each other."""
        return self.block == other.block or self.tautomer_key == other.tautomer_key


def standardise(
    text: str, definition: FingerprintDefinition, *, drop_isotopes: bool = False
) -> tuple[Structure, bool]:
    """Standardise a SMILES, InChI or molfile, and tell whether that took more than removing stereo.

    An isotope-labelled compound has another mass than its plain form, so it is refused unless the
    caller, who then does not select by mass, sets `drop_isotopes`.
    """
    with rdkit_errors(text):
        mol = parse_structure(text)
        mol, altered = (mol, False) if is_plain(text) else _parent(mol, drop_isotopes)
        names, settled, inchi = names_of(mol)
        fingerprint = definition.compute(canonical_form(settled, lambda: inchi))
        return Structure(*names, formula_of(mol), Chem.GetFormalCharge(mol), fingerprint), altered


def is_plain(text: str) -> bool:
    """Return whether a text is the SMILES of one neutral molecule of the common elements.

    Such a molecule has no salt, charge or label to remove.
    """
    return _PLAIN_SMILES.fullmatch(text) is not None


@contextmanager
def rdkit_errors(text: str) -> Iterator[None]:
    """Silence RDKit's log within the block, and turn its errors into a `ParseError` that quotes `text`."""
    with rdBase.BlockLogs():
        try:
            yield
        except (ValueError, RuntimeError) as error:
            raise ParseError(f"RDKit cannot standardise {quoted(text)}") from error


def fingerprints_of(smiles: str, definitions: Sequence[FingerprintDefinition]) -> list[Fingerprint]:
    """Return the fingerprint of a standardised SMILES under each definition."""
    with rdBase.BlockLogs():
        form = fingerprinted_form(Chem.MolFromSmiles(smiles))
        return [definition.compute(form) for definition in definitions]


def parse_standardised(smiles: str) -> Mol:
    """Return the molecule of a standardised SMILES, skipping RDKit's slow search for H atoms and stereo."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    Chem.SanitizeMol(mol)
    return mol


def fingerprinted_form(mol: Mol) -> Mol:
    """Return the tautomer of a standardised structure that its fingerprint describes."""
    with rdBase.BlockLogs():
        settled = settle(mol)
        return canonical_form(settled, lambda: inchi_of(settled))


# A candidate's graph is built soon after its fingerprint.
@lru_cache(maxsize=2048)
def scored_form(smiles: str) -> Mol:
    """Return the `fingerprinted_form` of a standardised SMILES. It is cached, so do not change it."""
    return fingerprinted_form(parse_standardised(smiles))


def skeleton(structure: Structure) -> str:
    """Return the InChI's formula and connection layers, which all tautomers by a hydrogen shift share.

    Isomers that differ in the place of a double bond share them too. So the skeleton errs on the safe side
    for keeping test structures out of training, and is too coarse for merging candidates.
    """
    with rdBase.BlockLogs():
        match = _INCHI_LAYERS_WITHOUT_HYDROGEN.match(inchi_of(Chem.MolFromSmiles(structure.smiles)))
    return match[0] if match else structure.tautomer_key


def is_structure(text: str) -> bool:
    """Return whether a table cell can be read as a molecule."""
    with rdBase.BlockLogs():
        try:
            parse_structure(text)
        except (ParseError, ValueError, RuntimeError):
            return False
    return True


def parse_structure(text: str) -> Mol:
    """Return the molecule of a SMILES, InChI or molfile, without stereochemistry or explicit hydrogens.

    Raises `ParseError` if the text is invalid, or if the molecule is beyond the size limits.
    """
    if "M  END" in text:
        kind, mol = "molfile", Chem.MolFromMolBlock(text, sanitize=False, strictParsing=False)
    elif len(text) > limits.STRUCTURE_CHARACTERS:
        raise ParseError(f"the structure is longer than {limits.STRUCTURE_CHARACTERS:,} characters")
    elif not text.isascii() or not text.isprintable():
        raise ParseError(f"{quoted(text)} holds characters that no SMILES or InChI has")
    elif text[:6].lower() == "inchi=" or text.startswith(("1S/", "1/")):
        inchi = "InChI=" + text.split("=", 1)[-1]
        kind, mol = "InChI", Chem.MolFromInchi(inchi, sanitize=False, removeHs=False, logLevel=None)
    else:
        # RDKit takes what follows a space for a name, which would cut a damaged SMILES short unnoticed.
        intact = " " not in text.split(" |")[0]
        kind, mol = "SMILES", Chem.MolFromSmiles(text, sanitize=False) if intact else None
    shown = "the record" if kind == "molfile" else quoted(text)
    if mol is None or not mol.GetNumAtoms():
        raise ParseError(f"{shown} is not a valid {kind}")
    if mol.GetNumHeavyAtoms() > limits.HEAVY_ATOMS:
        raise ParseError(f"the molecule has more than {limits.HEAVY_ATOMS} heavy atoms")
    if mol.GetNumBonds() - mol.GetNumAtoms() >= limits.RINGS:
        raise ParseError(f"the molecule has more than {limits.RINGS} rings")
    Chem.RemoveStereochemistry(mol)
    try:
        return Chem.RemoveHs(mol)
    except Chem.MolSanitizeException as error:
        raise ParseError(f"{shown} is not a valid {kind}: {str(error).strip()}") from error


def _parent(mol: Mol, drop_isotopes: bool) -> tuple[Mol, bool]:
    """Return the compound without counter-ions, labels and removable charges, and whether it had any."""
    drawn = Chem.MolToSmiles(mol, canonical=False)
    if "*" in drawn or mol.HasSubstructMatch(_WILDCARD):
        raise ParseError("the structure is generic: it has an R group or a wildcard atom")
    labelled = re.search(r"\[[0-9]", drawn) is not None
    if labelled and not drop_isotopes:
        raise ParseError("the structure is isotope-labelled")
    if not (labelled or "." in drawn or ":" in drawn or mol.HasSubstructMatch(_CHARGED_OR_RARE_ATOM)):
        return mol, False
    for atom in mol.GetAtoms():
        atom.SetIsotope(0)
        atom.SetAtomMapNum(0)
    mol = Chem.RemoveHs(mol)
    if complex_ := _as_chelate(mol):
        # Drawings differ in which of a ring's nitrogens bind the metal. Their InChI does not.
        rebuilt = Chem.MolFromInchi(inchi_of(complex_), logLevel=None)
        if rebuilt and (again := _as_chelate(rebuilt)) and formula_of(again) == formula_of(complex_):
            complex_ = again
        return complex_, labelled or formula_of(complex_) != formula_of(mol)
    if mol.HasSubstructMatch(_BOUND_ALKALI):
        mol = rdMolStandardize.MetalDisconnector().Disconnect(mol)
    parts = Chem.GetMolFrags(mol, asMols=True)
    neutral = []
    for part in parts:
        # A counter-ion such as PF6- has no neutral form.
        with suppress(Chem.MolSanitizeException):
            neutral.append(_neutralise(part))
    parent = max(neutral, key=_claim_to_be_the_compound) if len(neutral) != 1 else neutral[0]
    recharged = Chem.GetFormalCharge(parent) != Chem.GetFormalCharge(mol)
    return parent, labelled or len(parts) > 1 or recharged


def _as_chelate(mol: Mol) -> Mol | None:
    split = split_complex(mol)
    return split and chelate(split[0], _neutralise(split[1]))


def _claim_to_be_the_compound(part: Mol) -> tuple[bool, int, int, str]:
    """Return a key that is highest for the part of a salt to keep: organic, no usual partner, and large."""
    smiles = Chem.MolToSmiles(part)
    standing = 0 if smiles in _SOLVENTS else 1 if smiles in _COUNTER_IONS else 2
    return part.HasSubstructMatch(_CARBON), standing, part.GetNumHeavyAtoms(), smiles


def _neutralise(mol: Mol) -> Mol:
    for centre, oxygen in mol.GetSubstructMatches(_CHARGE_SEPARATED_OXIDE):
        atom = mol.GetAtomWithIdx(centre)
        if atom.GetFormalCharge() == 1:
            atom.SetFormalCharge(0)
            mol.GetAtomWithIdx(oxygen).SetFormalCharge(0)
            mol.GetBondBetweenAtoms(centre, oxygen).SetBondType(Chem.BondType.DOUBLE)
    Chem.SanitizeMol(mol)
    mol = _uncharger.uncharge(mol)
    if mol.HasSubstructMatch(_PERMANENT_CATION):
        # Sources differ in which acid of an inner salt has lost its proton, so that is chosen anew below.
        cation = _protonator.uncharge(mol)
        if len({match[0] for match in cation.GetSubstructMatches(_ACID)}) >= Chem.GetFormalCharge(cation):
            mol = cation
    # A cation with an acid group shares its InChIKey block with its inner salt, so they must be one form.
    if Chem.GetFormalCharge(mol) > 0 and (acids := mol.GetSubstructMatches(_ACID)):
        ranks = list(Chem.CanonicalRankAtoms(mol))
        oxygens = sorted({match[0] for match in acids}, key=ranks.__getitem__)
        for index in oxygens[: Chem.GetFormalCharge(mol)]:
            oxygen = mol.GetAtomWithIdx(index)
            oxygen.SetFormalCharge(-1)
            oxygen.SetNumExplicitHs(0)
            oxygen.SetNoImplicit(True)
    Chem.SanitizeMol(mol)
    return mol


def inchi_of(mol: Mol) -> str:
    """Return the standard InChI without stereo layers, or raise `ParseError`."""
    inchi: str = rdinchi.MolToInchi(mol, "-SNon")[0]
    if not inchi:
        raise ParseError("the structure has no InChI")
    return inchi


def formula_of(mol: Mol) -> Formula:
    """Return a molecule's formula, with its implicit hydrogens and without its charge."""
    return parse_formula(rdMolDescriptors.CalcMolFormula(mol))


def names_of(mol: Mol) -> tuple[tuple[str, str, str], Mol, str]:
    """Return (SMILES, InChIKey, tautomer key), the canonical tautomer, and that tautomer's InChI."""
    inchi = inchi_of(mol)
    inchikey = settled_key = Chem.InchiToInchiKey(inchi)
    settled = settle(mol)
    if settled is not mol:
        inchi = inchi_of(settled)
        settled_key = Chem.InchiToInchiKey(inchi)
    # A user who looks the key up must find the drawing that is shown.
    smiles = Chem.MolToSmiles(settled if settled_key == inchikey else mol)
    return (smiles, inchikey, settled_key[:14]), settled, inchi
