"""Libraries as mzSpecLib and as SD files."""

import pytest
from rdkit import Chem

import mkl_sop
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, ISOMER, block

PEAKS = "".join(f"{mz}\t{height}\n" for mz, height in [(69.0447, 60), *CAFFEINE_PEAKS])
MZSPECLIB = f"""<mzSpecLib>
MS:1003186|library format version=1.0
<AttributeSet Spectrum=all>
MS:1000465|scan polarity=MS:1000130|positive scan
<Spectrum=1>
MS:1003061|library spectrum name=our caffeine
MS:1003208|experimental precursor monoisotopic m/z={CAFFEINE_MZ}
[1]MS:1000894|retention time=3.5
[1]UO:0000000|unit=UO:0000031|minute
<Analyte=1>
MS:1000868|SMILES formula={CAFFEINE}
MS:1002813|adduct ion formula=[M+H]+
<Peaks>
{PEAKS.replace(chr(10), chr(9) + "?" + chr(10))}"""
FIELDS = {"NAME": "our caffeine", "PRECURSOR M/Z": CAFFEINE_MZ, "PRECURSOR TYPE": "[M+H]+"}
FIELDS |= {"COMMENT": "retention time=3.5 min", "MASS SPECTRAL PEAKS": PEAKS.strip()}
SDF = Chem.MolToMolBlock(Chem.MolFromSmiles(CAFFEINE))
SDF += "".join(f">  <{key}>\n{value}\n\n" for key, value in FIELDS.items()) + "$$$$\n"


@pytest.mark.parametrize(("name", "text"), [("a.mzSpecLib.txt", MZSPECLIB), ("a.sdf", SDF)])
def test_a_standard_comes_with_its_name_structure_and_time(write, name, text):
    peaks = [line.split() for line in PEAKS.splitlines()]
    spectra = write("a.mgf", block(peaks, pepmass=CAFFEINE_MZ, rtinseconds=210, ionmode="positive"))
    results = mkl_sop.identify(spectra, db=[ISOMER], standards=write(name, text))
    assert results.annotated[["name", "smiles", "level"]].to_numpy().tolist() == [
        ["our caffeine", CAFFEINE, "1"]
    ]
    assert results.library_matches[["similarity", "rt_error"]].to_numpy().tolist() == [[1, 0]]
    assert not any("skipped" in notice for notice in results.notices)
