"""Lipids in annotated.tsv, from spectra that are composed of their textbook fragments."""

from dataclasses import replace

import pandas as pd
import pytest

import mkl_sop
from tests.composed import block

CHOLINE = [(86.0964, 3), (124.9998, 2), (184.0733, 100)]
STEROL = [(135.1168, 25), (147.1168, 45), (161.1325, 60), (175.1481, 20), (215.1794, 30), (243.2107, 25)]
# The precursor, the polarity and the peaks; then the name, the species and the adduct.
CASES = {
    "head group only": (758.5694, 1, CHOLINE, "PC 34:2", "PC 34:2", "[M+H]+"),
    "sodium, not two more carbons": (
        *(782.5670, 1, [(146.9818, 60), (577.5190, 30), (599.5010, 100), (723.4935, 70)]),
        *("PC 34:1", "PC 34:1", "[M+Na]+"),
    ),
    "both chains": (
        *(802.5604, -1, [(168.0431, 3), (255.2330, 45), (279.2330, 100), (742.5392, 60)]),
        *("PC 16:0_18:2", "PC 34:2", "[M+HCOO]-"),
    ),
    "an isomer of a PC": (718.5381, 1, [(95.0855, 8), (577.5190, 100)], "PE 34:1", "PE 34:1", "[M+H]+"),
    "odd chains": (
        *(584.5248, 1, [(299.2581, 60), (325.2737, 50), (549.4877, 100)]),
        *("DG 15:0_17:1", "DG 32:1", "[M+NH4]+"),
    ),
    "two isomers at once": (
        *(874.7858, 1, [(575.5034, 70), (577.5190, 60), (601.5190, 50), (603.5347, 50), (573.4877, 40)]),
        *("TG 52:3", "TG 52:3", "[M+NH4]+"),
    ),
    "ether": (
        *(722.5130, -1, [(196.0380, 4), (303.2330, 100), (418.2728, 6), (436.2833, 25)]),
        *("PE O-16:1_20:4", "PE O-36:5", "[M-H]-"),
    ),
    "ceramide": (
        *(538.5194, 1, [(252.2686, 8), (264.2686, 100), (282.2791, 12), (502.4982, 5), (520.5088, 40)]),
        *("Cer 18:1;O2/16:0", "Cer 34:1;O2", "[M+H]+"),
    ),
    "cholesteryl ester": (666.6184, 1, [(161.1325, 4), (369.3516, 100)], "CE 18:2", "CE 18:2", "[M+NH4]+"),
    "carnitine": (
        426.3578,
        1,
        [(60.0808, 15), (85.0284, 100), (367.2843, 8)],
        "CAR 18:1",
        "CAR 18:1",
        "[M+H]+",
    ),
}


def spectrum(name, mz, sign, peaks, **fields):
    return block(peaks, feature_id=name, pepmass=mz, ionmode="positive" if sign > 0 else "negative", **fields)


@pytest.mark.parametrize("db", [None, ["CCO"]], ids=["listed", "in no database"])
def test_a_lipid_is_named_as_far_as_its_fragments_show_it(write, db, tmp_path):
    spectra = write("a.mgf", "".join(spectrum(name, *case[:3]) for name, case in CASES.items()))
    results = mkl_sop.identify(spectra, db=db, out=tmp_path / "out", tables_only=True)
    answers = results.annotated.set_index("feature_id")
    found = {name: tuple(row) for name, *row in answers[["name", "lipid_species", "adduct"]].itertuples()}
    assert found == {name: case[3:] for name, case in CASES.items()}
    assert set(answers.smiles) | set(answers.inchikey) | set(answers.database_ids) == {""}
    assert set(answers.level) == {"3"}
    assert (answers.confidence >= 0.5).all()
    assert (answers.confidence <= answers.lipid_confidence).all()
    assert (answers.lipid_confidence <= answers.formula_probability).all()
    assert answers.q_value.notna().all()
    assert mkl_sop.load_results(tmp_path / "out").annotated.lipid_species.tolist() == list(
        answers.lipid_species
    )


def test_a_species_is_surer_than_any_of_its_candidates(write):
    results = mkl_sop.identify(write("a.mgf", spectrum(1, *CASES["head group only"][:3])), top_k=0)
    hits = results.identifications.query("name.str.match('PC.*[0-9]:[0-9]') and adduct == '[M+H]+'")
    assert hits.confidence.max() < 0.5
    assert results.annotated.lipid_confidence.item() > max(0.9, hits.confidence.sum())


def test_a_lipids_shorthand_is_flagged_for_its_mass_error(write):
    results = mkl_sop.identify(write("a.mgf", spectrum(1, *CASES["an isomer of a PC"][:3])))
    doubt = pd.DataFrame([{"feature_id": "1", "kind": "unusual_mass_error", "warning": "far off"}])
    flagged = replace(results, warnings=doubt).annotated
    assert flagged.loc[0, ["name", "flags"]].tolist() == ["PE 34:1", "mass error"]


def test_a_lipid_without_open_positions_keeps_its_structure(write):
    peaks = [(60.0808, 15), (85.0284, 100), (144.1019, 4), (145.0495, 25)]
    answer = mkl_sop.identify(write("a.mgf", spectrum(1, 204.1230, 1, peaks))).annotated.iloc[0]
    assert (answer.lipid_species, answer.inchikey[:14]) == ("CAR 2:0", "RDHQFKQIGNGIED")
    assert "acetyl" in answer["name"].lower()


def test_a_lipids_mass_without_its_fragments_gives_no_species(write):
    spectra = spectrum(1, 758.5694, 1, []) + spectrum(2, 758.5694, 1, [(91.0542, 50), (301.1410, 100)])
    answers = mkl_sop.identify(write("a.mgf", spectra)).annotated
    assert set(answers.lipid_species) | set(answers.name) == {""}


def test_the_cholesteryl_ion_is_no_vitamin_d_though_metaboscape_calls_it_protonated(write):
    text = block(STEROL, feature_id=1, pepmass=369.3516, polarity="POS", rtinminutes=17.4, ion="[M+H]+")
    answer = mkl_sop.identify(write("a.mgf", text)).annotated.iloc[0]
    assert (answer.lipid_species, answer.adduct) == ("ST 27:1;O", "[M+H-H2O]+")
    assert "possible in-source fragment" in answer["flags"]


def test_a_surfactant_is_not_taken_for_the_sphingoid_base_of_its_formula(write):
    oxide = [(88.0757, 17), (118.0863, 8), (122.0812, 17), (242.2478, 100), (272.2584, 6)]
    base = [(60.0444, 100), (95.0855, 8), (242.2478, 10), (254.2478, 40), (272.2584, 45)]
    spectra = spectrum(1, 290.2690, 1, oxide) + spectrum(2, 290.2690, 1, base)
    assert mkl_sop.identify(write("a.mgf", spectra)).annotated.lipid_species.tolist() == ["", "SPB 16:0;O3"]
