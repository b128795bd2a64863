import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import mkl_sop
from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.identification import task_runner
from tests import composed
from tests.composed import CAFFEINE, CAFFEINE_MZ, block, mass_of

CHOLINE, ITS_AMINE = "C[N+](C)(C)CCO", "CN(C)CCCO"
# The same mass within 7 ppm, and another formula.
NEAR_CAFFEINE = "OCC1OC(OC)C(O)C(O)C1O"
RANKED_ADDUCTS = [
    *("[M+H]+", "[M+Na]+", "[M+K]+", "[M+NH4]+", "[M+H-H2O]+", "[M+H-NH3]+"),
    *("[M-H]-", "[M+Cl]-", "[M+HCOO]-", "[M+CH3COO]-"),
]


def only(frame):
    (row,) = frame.itertuples()
    return row


def mz_of(adduct, smiles=CAFFEINE):
    return round(parse_adduct(adduct).mz(mass_of(smiles)), 4)


@pytest.fixture(scope="module")
def results(world, model):
    return mkl_sop.identify(world / "queries.mgf", model=model, db=world / "structures.tsv", top_k=0)


def test_unseen_compounds_rank_first_far_more_often_than_without_peaks(world, model, results):
    def hits(found):
        best = found.identifications.query("rank == 1 and n_tied == 1")
        return sum(composed.UNSEEN[int(row.feature_id[1:])] == row.smiles for row in best.itertuples())

    spectra = mkl_sop.read_spectra(world / "queries.mgf")
    bare = [replace(one, mz=[one.precursor_mz], intensity=[1]) for one in spectra]
    control = mkl_sop.identify(bare, model=model, db=world / "structures.tsv")
    assert hits(results) >= 0.8 * len(spectra)
    assert hits(results) >= hits(control) + 0.2 * len(spectra)


def test_order_ids_names_and_spelling_of_candidates_change_no_score(world, model, results, write):
    molecules = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(one), 1, 3)[0] for one in composed.MOLECULES]
    random.Random(0).shuffle(molecules)
    table = write("shuffled.tsv", composed.table_text(molecules))
    shuffled = mkl_sop.identify(world / "queries.mgf", model=model, db=table, top_k=0).identifications
    labels = ["name", "database_id"]
    assert not shuffled[labels].equals(results.identifications[labels])
    pd.testing.assert_frame_equal(
        shuffled.drop(columns=labels), results.identifications.drop(columns=labels), check_exact=True
    )


def test_a_saved_model_scores_as_the_fitted_one(world, results):
    again = mkl_sop.identify(
        world / "queries.mgf", model=world / "world.model", db=world / "structures.tsv", top_k=0
    )
    pd.testing.assert_frame_equal(again.identifications, results.identifications, check_exact=True)


def test_worker_processes_change_nothing_and_other_tasks_only_the_rounding(
    world, model, results, monkeypatch
):
    monkeypatch.setattr(task_runner, "_FEATURES_PER_TASK", 3)
    alone, spread = (
        mkl_sop.identify(world / "queries.mgf", model=model, db=world / "structures.tsv", top_k=0, jobs=jobs)
        for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(spread.identifications, alone.identifications, check_exact=True)
    # On some processors, a matrix product rounds a row by its place in the network's batch.
    pd.testing.assert_frame_equal(spread.identifications, results.identifications, rtol=0, atol=1e-5)


def test_top_k_cuts_the_ranking_and_not_the_count(world, model, results):
    cut = mkl_sop.identify(world / "queries.mgf", model=model, db=world / "structures.tsv", top_k=1)
    assert (
        cut.identifications.smiles.tolist()
        == results.identifications.groupby("feature_id", sort=False).smiles.first().tolist()
    )
    assert cut.features.n_candidates.sum() == len(results.identifications) > len(cut.identifications)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("adduct", RANKED_ADDUCTS)
def test_each_usual_adduct_is_ranked_whether_stated_or_not(rank, adduct, stated):
    found = rank(
        block(pepmass=mz_of(adduct), adduct=adduct if stated else None, charge=f"1{adduct[-1]}"), [CAFFEINE]
    )
    hit = only(found.identifications)
    assert (hit.adduct, hit.formula) == (adduct, "C8H10N4O2")
    assert abs(hit.ppm_error) < 0.5
    assert ("adduct unknown" in only(found.features).reason) != stated


@pytest.mark.parametrize("adduct", ["[2M+H]+", "[2M+Na]+", "[M+2H]2+", "[2M-H]-"])
def test_stated_dimers_and_multiple_charges_are_ranked(rank, adduct):
    assert (
        only(rank(block(pepmass=mz_of(adduct), adduct=adduct), [CAFFEINE]).identifications).adduct == adduct
    )


def test_a_charge_of_two_is_only_a_hint(rank):
    doubtful = rank(block(pepmass=CAFFEINE_MZ, charge="2+"), [CAFFEINE])
    assert only(doubtful.identifications).adduct == "[M+H]+"
    assert "1 was tried too" in only(doubtful.features).reason
    survey = block(
        [(CAFFEINE_MZ, 100), (CAFFEINE_MZ + 0.5017, 20)], feature_id=1, pepmass=CAFFEINE_MZ, mslevel=1
    )
    shown = rank(survey + block(feature_id=1, pepmass=CAFFEINE_MZ, charge="2+"), [CAFFEINE])
    assert only(shown.features).status == "no_candidates"


def test_a_permanent_cation_matches_as_itself_and_an_amine_with_a_proton(rank):
    found = rank(
        block([(60.0808, 9), (58.0651, 3)], pepmass=104.107, charge="1+"), [f"{CHOLINE}.[Cl-]", ITS_AMINE]
    )
    hits = found.identifications
    assert dict(zip(hits.formula, hits.adduct, strict=True)) == {"C5H14NO+": "[M]+", "C5H13NO": "[M+H]+"}


def test_the_precursor_window_is_as_wide_as_asked(rank):
    spectrum = block(pepmass=CAFFEINE_MZ * (1 + 12e-6), adduct="[M+H]+")
    assert "within 10 ppm" in only(rank(spectrum, [CAFFEINE], ppm=10).features).reason
    assert only(rank(spectrum, [CAFFEINE], ppm=13).identifications).ppm_error == pytest.approx(12.2, abs=0.1)


@pytest.mark.parametrize(
    ("formula", "options", "expected", "reason"),
    [
        (None, {}, ["C8H10N4O2", "C7H14O6"], ""),
        ("C7H14O6", {}, ["C7H14O6"], "explains little"),
        ("C7H14O6", {"ignore_formula": True}, ["C8H10N4O2", "C7H14O6"], ""),
        ("C6H6", {}, ["C8H10N4O2", "C7H14O6"], "contradicts the precursor"),
    ],
)
def test_a_stated_formula_limits_the_candidates(rank, formula, options, expected, reason):
    found = rank(
        block(pepmass=CAFFEINE_MZ, adduct="M+H", formula=formula), [NEAR_CAFFEINE, CAFFEINE], **options
    )
    assert found.identifications.formula.tolist() == expected
    assert reason in only(found.features).reason if reason else not only(found.features).reason


@pytest.mark.parametrize(
    ("spectrum", "reason"),
    [
        (block([], pepmass=CAFFEINE_MZ), "no peaks"),
        (block([(83.06, 0)], pepmass=CAFFEINE_MZ), "no peaks"),
        (block(), "no precursor"),
        (block(pepmass=194.0798, adduct="[M]+", instrument_type="GC-EI-Orbitrap"), "an EI spectrum"),
        (block(pepmass=9e9), "outside"),
        (block(pepmass=CAFFEINE_MZ, mslevel=1, feature_id=3), "only MS1"),
        (block(pepmass=CAFFEINE_MZ, adduct="[M+Xy]+"), "unknown part"),
        (block([(83, 5), (110.1, 9), (138, 50)], pepmass=CAFFEINE_MZ), "unit-resolution"),
    ],
    ids=lambda value: value[:20],
)
def test_a_feature_that_cannot_be_ranked_gets_a_reason_and_the_run_goes_on(rank, spectrum, reason):
    features = rank(spectrum + block(pepmass=CAFFEINE_MZ), [CAFFEINE]).features
    assert features.status.tolist() == ["skipped", "ranked"]
    assert reason in features.reason[0]


@pytest.mark.parametrize(
    ("mz", "doubt"),
    [([83.1312, 109.9633, 138.2147], "explains little"), ([83.06, 110.07, 138.07], "two decimals")],
)
def test_inaccurate_peaks_get_a_warning(rank, mz, doubt):
    found = rank(block([(one, 9) for one in mz], pepmass=CAFFEINE_MZ, adduct="M+H"), [CAFFEINE])
    assert doubt in only(found.features).reason


def test_structures_that_the_model_cannot_tell_apart_share_a_rank(rank):
    twins = ["CCCCCOCCCCCCC", "CCCCCCOCCCCCC"]
    precursor = round(composed.mass_of(twins[0]) + 1.007276, 4)
    hits = rank(block([(precursor, 1)], pepmass=precursor), twins).identifications
    assert (hits["rank"].tolist(), hits.n_tied.tolist()) == ([1, 1], [2, 2])


def test_every_row_of_a_candidate_list_is_ranked_whatever_its_mass(model, write, tmp_path):
    write("lists/a.csv.gz", f"SMILES\nCCO\n{CAFFEINE}.Cl\n{CHOLINE}\nC1CC\n")
    write("secret.csv", f"SMILES\n{CAFFEINE}\n")
    spectra = write(
        "a.mgf",
        "".join(block(feature_id=name, pepmass=CAFFEINE_MZ, adduct="M+H") for name in ("a", "../secret")),
    )
    found = mkl_sop.identify(spectra, model=model, candidates=tmp_path / "lists")
    assert found.features.n_candidates.tolist() == [3, 0]
    assert found.identifications.formula[0] == "C8H10N4O2"
    assert only(found.rejected_structures).line == 5


def test_spectra_given_as_objects_are_left_as_they_were(model, write):
    spectrum = mkl_sop.Spectrum(*np.array(composed.CAFFEINE_PEAKS).T, precursor_mz=CAFFEINE_MZ, adduct="M+H")
    found = mkl_sop.identify(spectrum, model=model, db=write("a.smi", CAFFEINE))
    assert only(found.identifications).adduct == "[M+H]+"
    assert (spectrum.adduct, spectrum.feature_id) == ("M+H", None)


@pytest.mark.parametrize(
    "options", [{"ppm": 0}, {"ppm": np.nan}, {"top_k": -1}, {"top_k": 1.5}, {"jobs": 0}, {"ion_mode": "up"}]
)
def test_an_option_out_of_range_is_refused(rank, options):
    with pytest.raises(mkl_sop.MklSopError, match="must be"):
        rank(block(pepmass=CAFFEINE_MZ), [CAFFEINE], **options)


def test_the_starter_database_can_be_searched_beside_a_table(model, write):
    spectra = write("a.mgf", block(pepmass=CAFFEINE_MZ))
    own = write("a.smi", "O=C(NCC1CC1)c1nc(=O)cn[nH]1 ours")
    found = mkl_sop.identify(spectra, model=model, db=[own, "starter"], top_k=0).identifications
    assert {"ours", "CHEBI:27732"} <= set(found.database_id)


@pytest.mark.parametrize("formula", [None, "C7H16NO3+"])
@pytest.mark.parametrize("adduct", ["[M]+", "[M+H]+"])
def test_a_cation_with_an_acid_group_matches_as_either_ion(rank, adduct, formula):
    spectrum = block([(60.0808, 9), (103.039, 5)], pepmass=162.1125, adduct=adduct, formula=formula)
    hits = rank(spectrum, ["C[N+](C)(C)CC(O)CC(=O)O", "CCCCCC(O)C[N+](=O)[O-]"]).identifications
    assert set(hits.database_id) == ({"m0", "m1"} if (adduct, formula) == ("[M+H]+", None) else {"m0"})


def test_a_cation_that_lost_two_protons_is_a_negative_ion(rank):
    cyanidin = "Oc1cc(O)c2cc(O)c([o+]c2c1)-c1ccc(O)c(O)c1"
    hit = only(rank(block([(125.0244, 9)], pepmass=285.0405, adduct="[M-2H]-"), [cyanidin]).identifications)
    assert (hit.formula, hit.adduct, hit.formula_fit > 0.9) == ("C15H11O6+", "[M-2H]-", True)


def test_a_missing_precursor_is_computed_from_formula_and_adduct(rank):
    feature = only(rank(block(formula="C8H10N4O2", adduct="M+H"), [CAFFEINE]).features)
    assert (feature.status, round(feature.precursor_mz, 4)) == ("ranked", CAFFEINE_MZ)
    assert "computed" in feature.reason


def test_workers_follow_a_change_of_working_folder(model, write, tmp_path, monkeypatch):
    for folder, smiles in (("a", "CCO"), ("b", "CCN")):
        for n in range(5):
            write(f"{folder}/lists/{n}.csv", f"smiles\n{smiles}\n")
        spectra = write(f"{folder}/a.mgf", "".join(block(feature_id=n, pepmass=47.0491) for n in range(5)))
        monkeypatch.chdir(tmp_path / folder)
        found = mkl_sop.identify(spectra, model=model, candidates="lists", jobs=2)
        assert found.identifications.smiles.tolist() == [smiles] * 5


def test_spectra_may_be_made_from_a_dataframes_values(model, write):
    arrays = np.array(composed.CAFFEINE_PEAKS).T
    rows = [
        {"feature_id": np.int64(0), "precursor_mz": "195.0877", "adduct": np.nan, "formula": pd.NA},
        {"feature_id": 1, "precursor_mz": np.nan},
        {"feature_id": 2, "precursor_mz": CAFFEINE_MZ, "adduct": "foo"},
    ]
    spectra = [mkl_sop.Spectrum(*arrays, **row) for row in rows]
    features = mkl_sop.identify(spectra, model=model, db=write("a.smi", CAFFEINE)).features
    assert (features.feature_id.tolist(), features.status.tolist()) == (
        list("012"),
        ["ranked", "skipped", "skipped"],
    )
    assert "'foo' is not an adduct" in features.reason[2]
    with pytest.raises(mkl_sop.MklSopError, match="not a DataFrame"):
        mkl_sop.identify(spectra, model=model, library=pd.DataFrame({"smiles": ["CCO"]}))


def test_a_stated_formula_that_shortens_a_list_says_so(model, write, tmp_path):
    write("lists/a.csv", f"smiles\n{CAFFEINE}\n{NEAR_CAFFEINE}\n")
    spectra = write("a.mgf", block(feature_id="a", pepmass=CAFFEINE_MZ, formula="C8H10N4O2"))
    feature = only(mkl_sop.identify(spectra, model=model, candidates=tmp_path / "lists").features)
    assert (feature.n_candidates, "--ignore-formula" in feature.reason) == (1, True)


@pytest.mark.parametrize("options", [{}, {"ion_mode": "negative"}, {"adduct": "[M-H]-"}])
def test_spectra_that_were_read_first_are_ranked_as_their_file_is(model, write, options):
    scan = {"pepmass": CAFFEINE_MZ, "charge": "1+"}
    text = (
        block(feature_id="EI", pepmass=194.0798, adduct="[M]+", instrument_type="GC-EI-Orbitrap")
        + block([(CAFFEINE_MZ, 100), (196.091, 9)], feature_id="two", pepmass=CAFFEINE_MZ, mslevel=1)
        + block(feature_id="two", pepmass=CAFFEINE_MZ, scans=7) * 2
        + block(feature_id="plus", pepmass=mz_of("[M-H]-"), charge="1+")
        + block(feature_id="odd", pepmass=CAFFEINE_MZ, adduct="[M+Xy]+")
        + "".join(block(title=f"run.{n}.{n}.1", rtinseconds=12 * n, **scan) for n in range(1, 5))
    )
    path, options = write("a.mgf", text), options | {"model": model, "db": write("a.smi", CAFFEINE)}
    from_file, from_objects = (
        mkl_sop.identify(given, **options) for given in (path, mkl_sop.read_spectra(path))
    )
    for name in ("features", "identifications", "formulas"):
        pd.testing.assert_frame_equal(getattr(from_objects, name), getattr(from_file, name))


def test_a_caller_may_mend_an_adduct_that_the_reader_did_not_understand(model, write):
    (spectrum,) = mkl_sop.read_spectra(write("a.mgf", block(pepmass=CAFFEINE_MZ, adduct="[M+Xy]+")))
    found = mkl_sop.identify(replace(spectrum, adduct="M+H"), model=model, db=write("a.smi", CAFFEINE))
    assert only(found.features).status == "ranked"
