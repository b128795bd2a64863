"""One form for the common tautomers of a compound.

RDKit's canonical tautomer costs ten times the rest of standardisation, and its search explodes on
peptides. Here hydrogens only move one way, towards the canonical form, and the positions that remain
arbitrary (azoles, amidines) are fixed by a round trip through InChI, which does not record them.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

Mol: TypeAlias = Any

# In each pattern the hydrogen moves from the first atom to the last, along the matched path.
_SHIFTS = [
    Chem.MolFromSmarts(pattern)
    for pattern in (
        "[OX2H,SX2H]-[CX3]=[NX2]",  # imidic acid to amide
        "[OX2H,SX2H]-c:[nX2]",  # 2-hydroxypyridine to 2-pyridone
        "[OX2H,SX2H]-[c;r6]:a:a:[nX2;r6]",  # 4-hydroxypyridine to 4-pyridone
        "[nX3H]:c=[NX2]",  # ring imine to amine
        "[nX3H]:a:a:c=[NX2]",
        "[OX2H]-[c;$(c:[o,nX3])]:c:[c;!$(c:[o,n])]=[OX1]",  # 2-hydroxychromone to 4-hydroxycoumarin
        "[OX2H]-[c;$(c:[nX3+0])]:[c;R1;!$(c=*)]",  # 2-hydroxyindole to oxindole, and barbituric acids
        "[nX3H;$(n:[nX3]:c=O)]:[c;R1]:[c;R1;$(c:c=O)]",  # a pyrazolone's NH form to its CH form
        "[OX2H]-[CX3]=[CX3]",  # enol to ketone
        "[CX4;!H0]-[NX2]=[OX1]",  # nitroso to oxime
    )
]
# One cheap search spares most molecules the ten above.
_ANY_SHIFT = Chem.MolFromSmarts(
    "[OX2H,SX2H,NX2,nX3H;$([O,S]-[#6X3]),$(N=[c,O]),$(n:n:c=O);!$(O-C=O);!$(O-c1ccccc1)]"
)
_ARBITRARY_HYDROGEN = Chem.MolFromSmarts(
    "[#7X3;!H0;$(n:[nX2]),$(n:a:[nX2]),$(n:a:a:[nX2]),$(n:a:a:a:[nX2]),$(N-C=[NX2]),$(n:c=[NX2])]"
)
_RING_IMINE = Chem.MolFromSmarts("[NX2H]=c")
_MOST_SHIFTS = 60
_MOST_TAUTOMERS = 100


def settle(mol: Mol) -> Mol:
    """Return the canonical tautomer. It is `mol` itself, not a copy, if no hydrogen had to move."""
    if not mol.HasSubstructMatch(_ANY_SHIFT):
        return mol
    for _ in range(_MOST_SHIFTS):
        shifted = _shift_one(mol)
        if shifted is None:
            break
        mol = shifted
    return _aromatic_amine(mol) if mol.HasSubstructMatch(_RING_IMINE) else mol


def _aromatic_amine(mol: Mol) -> Mol:
    """Return the amine form of a ring imine if RDKit finds one with the same InChI, and otherwise `mol`.

    InChI may draw a fused amine, such as triamterene, as an imine that no short shift undoes.
    """
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetMaxTautomers(_MOST_TAUTOMERS)
    enumerator.SetMaxTransforms(_MOST_TAUTOMERS)
    best = enumerator.Canonicalize(mol)
    is_amine = not best.HasSubstructMatch(_RING_IMINE)
    return best if is_amine and Chem.MolToInchi(best) == Chem.MolToInchi(mol) else mol


def canonical_form(settled: Mol, inchi: Callable[[], str]) -> Mol:
    """Return the form to fingerprint, which does not depend on where the source drew a mobile hydrogen.

    `settled` is the result of `settle`. `inchi` gives its InChI, and is called only if that is needed.
    """
    if not settled.HasSubstructMatch(_ARBITRARY_HYDROGEN):
        return settled
    rebuilt = Chem.MolFromInchi(inchi(), logLevel=None)
    # InChI may also move charges, as in nitro groups; such a form would be less likely, not more.
    if rebuilt is None or _charges(rebuilt) != _charges(settled):
        return settled
    return settle(rebuilt)


_CHARGED = Chem.MolFromSmarts("[!+0]")


def _charges(mol: Mol) -> int:
    return len(mol.GetSubstructMatches(_CHARGED))


def _shift_one(mol: Mol) -> Mol | None:
    for pattern in _SHIFTS:
        paths = list(mol.GetSubstructMatches(pattern, uniquify=False))
        if len(paths) > 1:
            ranks = list(Chem.CanonicalRankAtoms(mol))
            paths.sort(key=lambda path: [ranks[atom] for atom in path])
        for path in paths:
            if (shifted := _move_hydrogen(mol, path)) is not None:
                return shifted
    return None


def _move_hydrogen(mol: Mol, path: tuple[int, ...]) -> Mol | None:
    edited = Chem.RWMol(mol)
    acceptor = edited.GetAtomWithIdx(path[-1])
    if acceptor.GetIsAromatic() and acceptor.GetSymbol() == "C":
        Chem.Kekulize(edited, clearAromaticFlags=True)
    for index, change in ((path[0], -1), (path[-1], 1)):
        atom = edited.GetAtomWithIdx(index)
        atom.SetNumExplicitHs(atom.GetTotalNumHs() + change)
        atom.SetNoImplicit(True)
    for step in range(len(path) - 1):
        bond = edited.GetBondBetweenAtoms(path[step], path[step + 1])
        if not bond.GetIsAromatic():
            bond.SetBondType(Chem.BondType.SINGLE if step % 2 else Chem.BondType.DOUBLE)
    failed = Chem.SanitizeMol(edited, catchErrors=True)
    return None if failed else edited.GetMol()
