"""A small made-up world: molecules joined from parts, and spectra computed by breaking their bonds."""

from itertools import product

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.valence import atom_masses
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.peaks import Peaks

CORES = ["c1ccccc1", "c1ccncc1", "c1ccc(Cl)cc1", "C1CCOCC1", "c1ccsc1"]
LINKS = ["NC(=O)", "C(=O)N", "OC(=O)", "C(=O)O", "NS(=O)(=O)", "OCC", "CCO"]
TAILS = ["CCC", "CCCC", "COC", "NCC", "OCC(O)C"]
PARTS = list(product(CORES, LINKS, TAILS))
MOLECULES = sorted({Chem.CanonSmiles(tail + link + core) for core, link, tail in PARTS})
_CHAIN_BOND = Chem.MolFromSmarts("*-!@*")

CAFFEINE = Chem.CanonSmiles("Cn1cnc2c1c(=O)n(C)c(=O)n2C")
CAFFEINE_PEAKS = [(83.0604, 45.0), (110.0713, 310.0), (138.0662, 1000.0)]
CAFFEINE_MZ = 195.0877
ISOMER = "CCn1c(=O)c2[nH]cnc2n(C)c1=O"
HOSTILE = '=1+1<script>alert("x")</script>'


def formula_of(smiles):
    return rdMolDescriptors.CalcMolFormula(Chem.MolFromSmiles(smiles))


def mass_of(smiles):
    return parse_formula(formula_of(smiles)).mass


def peaks_of(smiles, adduct="[M+H]+"):
    """Each side of each chain bond, as an ion. Pieces that end in N or O are the strong ones."""
    mol, ion = Chem.MolFromSmiles(smiles), parse_adduct("[M+H]+" if adduct.endswith("+") else "[M-H]-")
    peaks = {}
    for ends in mol.GetSubstructMatches(_CHAIN_BOND):
        broken = Chem.RWMol(mol)
        broken.RemoveBond(*ends)
        for atoms, piece in zip(Chem.GetMolFrags(broken), Chem.GetMolFrags(broken, asMols=True), strict=True):
            end = mol.GetAtomWithIdx(next(atom for atom in ends if atom in atoms))
            if len(atoms) > 2:
                mz = round(ion.mz(mass_of(Chem.MolToSmiles(piece))), 4)
                peaks[mz] = max(peaks.get(mz, 0), 100 if end.GetSymbol() in "NO" else 20)
    return sorted(peaks.items())


def fragments_of(smiles):
    mz, intensity = np.array(peaks_of(smiles)).T
    formula = parse_formula(formula_of(smiles))
    return annotate(Peaks(mz, intensity / 100), formula, 0, parse_adduct("[M+H]+"), 10).fragments


def random_fragments(seed, formula, peaks):
    """The reading of a spectrum in which each fragment arises from an earlier one by a small loss."""
    rng, ion = np.random.default_rng(seed), parse_adduct("[M+H]+")
    losses = (
        atom_masses("CHNO")
        @ np.array([[0, 2, 0, 1], [1, 0, 0, 1], [0, 3, 1, 0], [2, 4, 0, 0], [3, 3, 1, 1]]).T
    )
    mz = [ion.mz(parse_formula(formula).mass)]
    for _ in range(peaks):
        mz.append(rng.choice(mz) - rng.choice(losses))
    mz = np.unique(np.round(mz[1:], 6))
    measured = Peaks(mz + rng.normal(0, 0.001, len(mz)), rng.random(len(mz)))
    return annotate(measured, parse_formula(formula), 0, ion, 15).fragments


def block(peaks=CAFFEINE_PEAKS, **fields):
    """An MGF block. Fields that are `None` are left out."""
    header = "".join(f"{key.upper()}={value}\n" for key, value in fields.items() if value is not None)
    return "BEGIN IONS\n" + header + "".join(f"{mz} {height}\n" for mz, height in peaks) + "END IONS\n"


def spectrum_block(molecule, ion="[M+H]+", **fields):
    precursor = round(parse_adduct(ion).mz(mass_of(molecule)), 4)
    return block(peaks_of(molecule, ion), **({"pepmass": precursor, "adduct": ion} | fields))


def library_text(molecules, ions=("[M+H]+", "[M-H]-")):
    return "".join(spectrum_block(smiles, ion, smiles=smiles) for smiles in molecules for ion in ions)


def table_text(molecules):
    return "id\tname\tsmiles\n" + "".join(f"m{n}\tname {n}\t{smiles}\n" for n, smiles in enumerate(molecules))


UNSEEN = MOLECULES[3::6]
SEEN = [smiles for smiles in MOLECULES if smiles not in UNSEEN]
# Amides of one formula, with four carbons shared out around the link and on the ring.
AMIDES = sorted(
    {
        Chem.CanonSmiles(
            f"{'C' * tail}{link}{'C' * (4 - tail - side)}{ring.format('C' * side)}".replace("()", "")
        )
        for link in ("C(=O)N", "NC(=O)")
        for tail in range(5)
        for side in range(5 - tail)
        for ring in ("c1c({})cccc1", "c1cc({})ccc1", "c1ccc({})cc1")
    }
)
