"""Which ions are tried, and how the spectrum decides among them."""

import pytest

import mkl_sop
from mkl_sop import MklSopError
from mkl_sop.chem.adducts import parse_adduct
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, CAFFEINE_PEAKS, ISOMER, block

SUCROSE = "OCC1OC(OC2(CO)OC(CO)C(O)C2O)C(O)C(O)C1O"
# It weighs as much as two molecules of caffeine.
RIVAL = "NC(=O)CC(NC(=O)C(N)Cc1ccc(O)cc1)C(=O)Nc1ncnc(N)n1"


def mz_of(smiles, adduct):
    return round(parse_adduct(adduct).mz(composed.mass_of(smiles)), 4)


def first(results):
    hit = results.best_hits.iloc[0]
    return hit.smiles, hit.adduct


@pytest.mark.parametrize(
    ("adduct", "monomer"), [("[2M+H]+", "[M+H]+"), ("[2M+Na]+", "[M+Na]+"), ("[2M-H]-", "[M-H]-")]
)
def test_the_monomers_peak_speaks_for_a_dimer_and_fragments_above_it_against(rank, adduct, monomer):
    def lead_of_dimer(*peaks):
        spectrum = block(peaks, pepmass=mz_of(CAFFEINE, adduct), charge=f"1{adduct[-1]}")
        scores = rank(spectrum, [CAFFEINE, RIVAL]).identifications.set_index("adduct").score
        return scores[adduct] - scores[monomer]

    monomer_mz = mz_of(CAFFEINE, monomer)
    without = lead_of_dimer((monomer_mz - 57.0215, 100))
    assert lead_of_dimer((monomer_mz, 100)) > without + 3
    assert lead_of_dimer((monomer_mz + 177.0538, 100)) < without - 3


def test_a_second_water_loss_is_tried(rank):
    spectrum = block([(127.039, 100)], pepmass=mz_of(SUCROSE, "[M+H-2H2O]+"), charge="1+")
    assert first(rank(spectrum, [SUCROSE]))[1] == "[M+H-2H2O]+"


def test_training_learns_the_odds_and_the_signs_of_an_ion(world, write):
    """In this library, sodium adducts are common, and all lose water."""

    def sodiated(smiles, **fields):
        precursor = mz_of(smiles, "[M+Na]+")
        return block(
            [(precursor - 18.0106, 100)], pepmass=precursor, adduct="[M+Na]+", smiles=smiles, **fields
        )

    molecules = composed.SEEN[::3]
    text = composed.library_text(molecules, ["[M+H]+"]) + "".join(map(sodiated, molecules))
    model = mkl_sop.train(write("library.mgf", text), db=world / "structures.tsv", jobs=1)
    ions, sodium = model._rankers[1].predictors.ions, parse_adduct("[M+Na]+")
    assert ions.odds[sodium] > 2 * ions.odds[parse_adduct("[M+NH4]+")]
    assert ions.weights[sodium]["water_loss"] > 0.03


@pytest.mark.parametrize("adducts", [["M+Li", "[M+H]+"], ("[M+H]+", "M+Li"), "M+Li, M+H"])
def test_several_adducts_name_the_ions_to_try(rank, adducts):
    spectra = "".join(
        block(pepmass=mz_of(CAFFEINE, ion), feature_id=ion) for ion in ("[M+H]+", "[M+Li]+", "[M+Na]+")
    )
    assert rank(spectra, [CAFFEINE], adduct=adducts).identifications.adduct.tolist() == ["[M+H]+", "[M+Li]+"]


def test_the_command_keeps_every_adduct(cli, write, world, model, tmp_path):
    spectra = write("a.mgf", block(pepmass=CAFFEINE_MZ))
    options = "--model", world / "world.model", "--db", write("a.smi", CAFFEINE), "--out", tmp_path / "out"
    assert cli("identify", spectra, "--adduct", "M+H", "--adduct", "M+Na", *options).code == 0
    assert first(mkl_sop.load_results(tmp_path / "out")) == (CAFFEINE, "[M+H]+")


@pytest.mark.parametrize("label", ["[M+Na]+", "[M+Xy]+"])
def test_a_files_adduct_may_be_made_a_hint(rank, label):
    spectrum = block(pepmass=CAFFEINE_MZ, adduct=label, ionmode="positive")
    assert rank(spectrum, [CAFFEINE]).identifications.empty
    assert first(rank(spectrum, [CAFFEINE], ignore_adduct=True)) == (CAFFEINE, "[M+H]+")


def test_a_hinted_adduct_is_tried_even_if_it_is_rare(rank):
    spectrum = block(pepmass=mz_of(CAFFEINE, "[M+Li]+"), adduct="[M+Li]+")
    assert first(rank(spectrum, [CAFFEINE], ignore_adduct=True))[1] == "[M+Li]+"


def test_a_wrong_charge_of_two_changes_nothing_for_a_singly_charged_hit():
    peaks = [(70.0651, 100), (116.0706, 30), (200.41, 8)]
    once, twice = (
        mkl_sop.identify(
            mkl_sop.Spectrum(
                *zip(*peaks, strict=True), precursor_mz=116.0706, polarity="positive", charge=charge
            )
        ).best_hits.iloc[0]
        for charge in (1, 2)
    )
    assert (twice.inchikey, twice.confidence) == (once.inchikey, once.confidence)


def test_fragments_that_keep_an_adducts_iron_are_explained(rank):
    hydroxamate, adduct = "CC(=O)N(O)CCCCC(N)C(=O)O", "[M+Fe-2H]+"
    precursor = mz_of(hydroxamate, adduct)
    spectrum = block(
        [(precursor - 43.9898, 100), (precursor - 42.0106, 40)], pepmass=precursor, adduct=adduct
    )
    best = rank(spectrum, [hydroxamate]).best_hits.iloc[0]
    assert best.formula_fit > 0.95
    assert best.fragment_score > 0


@pytest.mark.parametrize(
    ("millidaltons", "options", "is_found"),
    [
        (2.5, {}, True),
        (3.5, {}, False),
        (2.5, {"ppm": 10}, False),
        (1.5, {"instrument": "orbitrap"}, False),
        (4.5, {"instrument": "TOF"}, True),
        (4.5, {"instrument": "tof", "ppm": 5}, False),
    ],
)
def test_the_precursors_tolerance_follows_the_options(rank, millidaltons, options, is_found):
    spectrum = block(pepmass=CAFFEINE_MZ + millidaltons / 1000, adduct="[M+H]+")
    assert len(rank(spectrum, [CAFFEINE], **options).identifications) == is_found


def test_the_instrument_sets_the_fragments_tolerance(rank):
    spectrum = block(
        [(mz + 0.0025, height) for mz, height in CAFFEINE_PEAKS], pepmass=CAFFEINE_MZ, adduct="M+H"
    )
    orbitrap, tof = (rank(spectrum, [CAFFEINE], instrument=name).best_hits for name in ("orbitrap", "tof"))
    assert 1.5 * orbitrap.formula_fit[0] < tof.formula_fit[0]


@pytest.mark.parametrize("elements", ["CHNO", "C, H, N, O", ["C", "H", "N", "O"]])
def test_elements_limit_candidates_and_formulas(rank, elements):
    spectrum, molecules = block(pepmass=CAFFEINE_MZ, adduct="[M+H]+"), [ISOMER, "CCCCCCOS(=O)(=O)C=O"]
    assert len(rank(spectrum, molecules, ppm=200).identifications) == 2
    results = rank(spectrum, molecules, ppm=200, elements=elements)
    assert len(results.identifications) == 1
    assert results.formulas.formula.str.fullmatch(r"[CHNO0-9+]+").all()


@pytest.mark.parametrize("options", [{"elements": "CHXx"}, {"elements": "NO"}, {"instrument": "ion trap"}])
def test_unusable_options_are_refused(rank, options):
    with pytest.raises(MklSopError, match=next(iter(options))):
        rank(block(pepmass=CAFFEINE_MZ), [CAFFEINE], **options)
