"""Metal complexes that stay whole in a mass spectrometer, such as haem, unlike salts.

A metal in a porphyrin or in a strong chelator, such as ferrioxamine, is kept however the complex is drawn.
"""

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

from mkl_sop.chem.tautomers import Mol

_CHELATED = "Mg,Al,V,Cr,Mn,Fe,Co,Ni,Cu,Zn,Ga,Gd"
_METAL = Chem.MolFromSmarts(f"[{_CHELATED}]")
_TETRAPYRROLE = Chem.MolFromSmarts(
    "[#7;R]1~[#6]~[#6]~[#6]~[#7]~[#6]~[#6]~[#6]~[#7]~[#6]~[#6]~[#6]~[#7]~[#6]~[#6]~[#6]~1"
)
_RING_NITROGEN = Chem.MolFromSmarts("[#7;r5;H1]")
# The groups that give up a proton to the metal, strongest first: hydroxamic acids, phenols, carboxylic acids.
_ANIONIC_DONORS = [Chem.MolFromSmarts(smarts) for smarts in ("[OH]NC=O", "[OH]c", "[OH]C=O")]
_NEUTRAL_DONOR = Chem.MolFromSmarts("[$([NX3;!$(N[C,S]=[O,S]);!$(N[O,N])]),$([NX2]=C),$([nX2])]")
# With fewer donors, as in iron citrate or zinc acetate, it is a salt, and the ligand is what is measured.
_LEAST_DONORS = 5
_CARBON = Chem.MolFromSmarts("[#6]")


def split_complex(mol: Mol) -> tuple[Mol, Mol] | None:
    """Return the metal ion and the organic ligand of a structure, however their bonds are drawn.

    The result is `None` unless there is just one of each, and the metal has no bond to carbon.
    """
    if len(mol.GetSubstructMatches(_METAL)) != 1:
        return None
    disconnector = rdMolStandardize.MetalDisconnector()
    disconnector.SetMetalNof(Chem.MolFromSmarts(f"[{_CHELATED}]~[#7,#8,F,Cl,Br]"))
    parts = Chem.GetMolFrags(disconnector.Disconnect(mol), asMols=True)
    metals = [part for part in parts if part.GetNumAtoms() == 1 and part.HasSubstructMatch(_METAL)]
    ligands = [part for part in parts if part.HasSubstructMatch(_CARBON)]
    if (
        len(metals) != 1
        or len(ligands) != 1
        or mol.HasSubstructMatch(Chem.MolFromSmarts(f"[{_CHELATED}]~[#6]"))
    ):
        return None
    return metals[0], ligands[0]


def chelate(metal: Mol, ligand: Mol) -> Mol | None:
    """Return the complex in which the metal replaces the neutral ligand's most acidic protons.

    The result is `None` if the ligand does not hold this metal, so that the two form a salt.
    """
    if not (donors := _donors(ligand, metal.GetAtomWithIdx(0).GetSymbol())):
        return None
    charge = Chem.GetFormalCharge(metal) or 2
    complex_ = Chem.RWMol(ligand)
    Chem.Kekulize(complex_, clearAromaticFlags=True)
    centre = Chem.Atom(metal.GetAtomWithIdx(0).GetAtomicNum())
    centre.SetFormalCharge(max(charge - len(donors), 0))
    centre.SetNoImplicit(True)
    place = complex_.AddAtom(centre)
    for donor in donors[:charge]:
        complex_.GetAtomWithIdx(donor).SetNumExplicitHs(0)
        complex_.AddBond(donor, place, Chem.BondType.SINGLE)
    Chem.SanitizeMol(complex_)
    return complex_.GetMol()


def _donors(ligand: Mol, metal: str) -> list[int]:
    """The atoms that lose a proton to the metal, in a canonical order."""
    ranks = list(Chem.CanonicalRankAtoms(ligand))

    def atoms_of(pattern: Mol) -> list[int]:
        return sorted({match[0] for match in ligand.GetSubstructMatches(pattern)}, key=ranks.__getitem__)

    if macrocycle := ligand.GetSubstructMatch(_TETRAPYRROLE):
        return [atom for atom in atoms_of(_RING_NITROGEN) if atom in macrocycle]
    hydroxamic, phenolic, acidic = map(atoms_of, _ANIONIC_DONORS)
    count = 2 * len(hydroxamic) + len(phenolic) + len(acidic) + len(atoms_of(_NEUTRAL_DONOR))
    # Drugs are sold as magnesium and zinc salts, whatever groups they have.
    return [*hydroxamic, *phenolic, *acidic] if count >= _LEAST_DONORS and metal not in ("Mg", "Zn") else []
