import pytest
from pygoslin.parser.Parser import LipidParser

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.lipids import Chain, species_between, species_of
from mkl_sop.chem.structures import standardise

PALMITOYL, OLEOYL, CETYL = "C(=O)" + "C" * 15, "C(=O)CCCCCCCC=CCCCCCCCC", "C" * 16
CHOLINE, SPHINGOSINE = "P(=O)([O-])OCC[N+](C)(C)C", "CCCCCCCCCCCCCC=CC(O)C(N{})CO{}"
CHOLESTERYL = "CC(C)CCCC(C)C1CCC2C3CC=C4CC(O{})CCC4(C)C3CCC12C"


def glycerol(first, second, third):
    return f"C(O{first})C(O{second})CO{third}"


@pytest.mark.parametrize(
    ("smiles", "species"),
    [
        (glycerol(PALMITOYL, OLEOYL, CHOLINE), "PC 34:1"),
        (glycerol(CETYL, OLEOYL, CHOLINE), "PC O-34:1"),
        (glycerol("C=C" + "C" * 14, OLEOYL, "P(=O)(O)OCCN"), "PE O-34:2"),
        (glycerol("", OLEOYL, CHOLINE), "LPC 18:1"),
        (glycerol(CETYL, "", CHOLINE), "LPC O-16:0"),
        (glycerol(CETYL, "C(C)=O", CHOLINE), "PC O-18:0"),
        (glycerol(PALMITOYL, "C(=O)CCCCCCCC1CC1CCCCCC", "P(=O)(O)OCC(O)CO"), "PG 33:1"),
        (glycerol(PALMITOYL, OLEOYL, "P(=O)(O)OCC(N)C(=O)O"), "PS 34:1"),
        (glycerol(PALMITOYL, OLEOYL, "P(=O)(O)OC1C(O)C(O)C(O)C(O)C1O"), "PI 34:1"),
        (glycerol(PALMITOYL, "", "P(=O)(O)O"), "LPA 16:0"),
        (glycerol(PALMITOYL, "C(=O)CCCCCCCC(O)C=CCCCCCCC", CHOLINE), "PC 34:1;O"),
        (glycerol(PALMITOYL, "", ""), "MG 16:0"),
        (glycerol(PALMITOYL, "", OLEOYL), "DG 34:1"),
        (glycerol(PALMITOYL, OLEOYL, OLEOYL), "TG 52:2"),
        (SPHINGOSINE.format("", ""), "SPB 18:1;O2"),
        (SPHINGOSINE.format(PALMITOYL, ""), "Cer 34:1;O2"),
        (SPHINGOSINE.format(PALMITOYL, CHOLINE), "SM 34:1;O2"),
        (SPHINGOSINE.format(PALMITOYL, "C1OC(CO)C(O)C(O)C1O"), "HexCer 34:1;O2"),
        (CHOLESTERYL.format(OLEOYL), "CE 18:1"),
        (CHOLESTERYL.format(""), "ST 27:1;O"),
        (f"C[N+](C)(C)CC(O{OLEOYL})CC(=O)[O-]", "CAR 18:1"),
        # An isomer of a lipid, or a lipid of another class, is none of them.
        (glycerol(PALMITOYL, OLEOYL, "P(=O)(O)OCCN(C)C"), "None"),
        (glycerol(PALMITOYL, OLEOYL, "C1OC(CO)C(O)C(O)C1O"), "None"),
        (glycerol(*["C(C)=O"] * 3), "None"),
        ("CCCCCCCCCCCCN(CCO)CCO", "None"),
    ],
)
def test_a_structure_has_its_species(smiles, species):
    assert str(species_of(standardise(smiles, FingerprintDefinition())[0])) == species


def test_pygoslin_reads_each_classes_shorthand_as_the_same_formula():
    parser, every = LipidParser(), species_between(0, 2000)
    examples = {(own.lipid_class, own.oxygens): own for own in every[::-1][::7] + every[::-1]}
    assert len(examples) > 45
    for species in examples.values():
        assert parse_formula(parser.parse(str(species)).get_sum_formula()) == species.formula, str(species)
    by_name = {str(species): species for species in every}
    for species, chains, name in (
        ("PC 34:2", [(16, 0), (18, 2)], "PC 16:0_18:2"),
        ("PE O-36:2", [(18, 1), (18, 1)], "PE O-18:1_18:1"),
        ("Cer 42:1;O2", [(18, 1), (24, 0)], "Cer 18:1;O2/24:0"),
    ):
        assert by_name[species].with_chains(tuple(Chain(*own) for own in chains)) == name
        assert parse_formula(parser.parse(name).get_sum_formula()) == by_name[species].formula
