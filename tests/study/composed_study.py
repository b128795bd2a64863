"""A small study, composed from molecules that the test model has not seen."""

from copy import copy
from dataclasses import replace

from rdkit import Chem

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.spectra.isotopes import CARBON_STEP
from tests import composed

ONE, OTHER = map(Chem.CanonSmiles, ("CCCCC(=O)Nc1ccccc1", "OCC(O)COC(=O)c1ccncc1"))
SAMPLES = ["a_1.mzML", "a_2.mzML", "b_1.mzML", "b_2.mzML", "b_3.mzML", "Blank_1.mzML"]
RISING, FALLING = [1, 2, 4, 8, 16, 0], [16, 8, 4, 2, 1, 0]


def with_confidence(model):
    """The test model is too small to calibrate itself."""
    rated = copy(model)
    rated._rankers = {sign: replace(ranker, is_calibrated=True) for sign, ranker in model._rankers.items()}
    return rated


def mz_of(smiles, adduct="[M+H]+"):
    return parse_adduct(adduct).mz(composed.mass_of(smiles))


def scan(name, mz, seconds, peaks, **fields):
    fields = {"ionmode": "positive"} | fields
    return composed.block(peaks, feature_id=name, pepmass=round(mz, 5), rtinseconds=seconds, **fields)


def ion(name, smiles, adduct, seconds, **fields):
    """A dimer also falls apart to the protonated molecule."""
    peaks = composed.peaks_of(smiles) + [(round(mz_of(smiles), 4), 100)] * adduct.startswith("[2M")
    return scan(name, mz_of(smiles, adduct), seconds, peaks, **fields)


def isotopologue(name, smiles, seconds):
    peaks = composed.peaks_of(smiles)
    return scan(
        name, mz_of(smiles) + CARBON_STEP, seconds, peaks + [(mz + CARBON_STEP, 50) for mz, _ in peaks]
    )


def fragment(name, smiles, seconds, place=-2):
    peaks = composed.peaks_of(smiles)
    return scan(name, peaks[place][0], seconds, peaks[:place])


def mzmine_table(rows, samples=SAMPLES):
    """Each row is an id, an m/z, seconds and the areas in thousands."""
    lines = [["row ID", "row m/z", "row retention time", *(f"{name} Peak area" for name in samples), ""]]
    lines += [
        [name, round(mz, 5), seconds / 60, *(1000 * area for area in areas), ""]
        for name, mz, seconds, areas in rows
    ]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


SPECTRA = [
    ion(1, ONE, "[M+H]+", 60),
    ion(2, ONE, "[M+Na]+", 60.4),
    ion(3, ONE, "[2M+H]+", 59.8),
    isotopologue(4, ONE, 60.1),
    fragment(5, ONE, 60.2),
    ion(6, OTHER, "[M+H]+", 60.3),
    ion(7, ONE, "[M+NH4]+", 200),
]
ROWS = [
    (8, mz_of(ONE, "[M+K]+"), 60, RISING),
    (1, mz_of(ONE), 60, [20 * area for area in RISING]),
    (2, mz_of(ONE, "[M+Na]+"), 60.4, RISING),
    (3, mz_of(ONE, "[2M+H]+"), 59.8, RISING),
    (4, mz_of(ONE) + CARBON_STEP, 60.1, RISING),
    (5, composed.peaks_of(ONE)[-2][0], 60.2, RISING),
    (6, mz_of(OTHER), 60.3, FALLING),
    (7, mz_of(ONE, "[M+NH4]+"), 200, [5, 4, 5, 4, 5, 2]),
    (9, 432.1234, 300, [1, 1, 1, 1, 3, 1]),
]
METADATA = "filename\tATTRIBUTE_diet\n" + "".join(f"{name}\t{name.split('_')[0]}\n" for name in SAMPLES)
