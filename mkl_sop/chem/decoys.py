"""Decoys: generated isomers of a structure, as stand-ins for the many that a large database holds."""

import random
from collections.abc import Container

from rdkit import Chem, rdBase
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from mkl_sop.chem.fingerprints import Part
from mkl_sop.chem.tautomers import Mol
from mkl_sop.support.arrays import stable_hash

_TRIES_PER_ISOMER = 6
_NEIGHBOURHOODS = Part("morgan", 1)
_SINGLE_BOND, _HOST, _STRAINED = map(Chem.MolFromSmarts, ("*-*", "[!H0]", "[r3,r4,r{8-},aR3]"))


def neighbourhoods(smiles: str) -> set[int]:
    """Return the codes of a structure's atom neighbourhoods: its Morgan substructures up to radius 1."""
    return set(_NEIGHBOURHOODS.count(Chem.MolFromSmiles(smiles)))


def decoy_isomers(smiles: str, count: int, plausible: Container[int]) -> list[str]:
    """Return the SMILES of up to `count` random isomers. The same SMILES always gets the same ones.

    Each is one bond rearrangement away from the structure or from an earlier isomer. All of its
    `neighbourhoods` occur in `plausible` or in the structure itself.
    """
    rng, found = random.Random(stable_hash(smiles)), {smiles: Chem.MolFromSmiles(smiles)}
    own = neighbourhoods(smiles)
    with rdBase.BlockLogs():
        for _ in range(_TRIES_PER_ISOMER * count):
            isomer = _step(rng.choice(list(found.values())), rng)
            if isomer and all(code in plausible or code in own for code in _NEIGHBOURHOODS.count(isomer)):
                found.setdefault(Chem.MolToSmiles(isomer), isomer)
            if len(found) > count:
                break
    return list(found)[1:]


def _step(mol: Mol, rng: random.Random) -> Mol | None:
    """Return a random isomer, or `None` if the edit gives no valid molecule or a newly strained ring.

    One end of a single bond moves to an atom with a hydrogen, or trades places with another bond's end.
    """
    bonds = mol.GetSubstructMatches(_SINGLE_BOND, uniquify=False)
    if not bonds:
        return None
    edited, (left, moving) = Chem.RWMol(mol), rng.choice(bonds)
    edited.RemoveBond(left, moving)
    if rng.random() < 0.5 and (hosts := mol.GetSubstructMatches(_HOST)):
        joined = [(rng.choice(hosts)[0], moving)]
    else:
        other_left, other_moving = rng.choice(bonds)
        edited.RemoveBond(other_left, other_moving)
        joined = [(other_left, moving), (left, other_moving)]
    for atom, other in joined:
        if atom == other or edited.GetBondBetweenAtoms(atom, other):
            return None
        edited.AddBond(atom, other, Chem.BondType.SINGLE)
    if len(Chem.GetMolFrags(edited)) > 1 or Chem.SanitizeMol(edited, catchErrors=True):
        return None
    strained = edited.HasSubstructMatch(_STRAINED) and not mol.HasSubstructMatch(_STRAINED)
    return None if strained or CalcMolFormula(edited) != CalcMolFormula(mol) else edited.GetMol()
