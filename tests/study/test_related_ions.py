import random

import numpy as np
import pandas as pd
import pytest

import mkl_sop
from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.identification.tasks import Tasks
from mkl_sop.results.columns import FAMILY_DTYPES
from mkl_sop.spectra.spectrum import Block, Feature, Spectrum
from mkl_sop.study import pair_evidence
from mkl_sop.study.observations import Observation, Observations
from tests import composed
from tests.runs import files_of
from tests.study.composed_study import (
    FALLING,
    ONE,
    RISING,
    SPECTRA,
    ion,
    mz_of,
    mzmine_table,
    scan,
)


def groups(results):
    return sorted(sorted(ids) for _, ids in results.features.groupby("compound_id")["feature_id"])


def test_the_ions_of_one_compound_get_one_answer_and_each_keeps_its_row(annotate):
    results = annotate(SPECTRA)
    assert groups(results) == [["1", "2", "3", "4", "5"], ["6"], ["7"]]
    best = results.best_hits.head(5)
    assert best.relation.tolist() == ["", "adduct", "adduct", "isotopologue", "fragment"]
    assert best.ion.tolist() == [*best.adduct[:4], ""] == ["[M+H]+", "[M+Na]+", "[2M+H]+", "[M+H]+", ""]
    assert parse_adduct(best.adduct[4]).mz(composed.mass_of(ONE)) == pytest.approx(
        best.precursor_mz[4], abs=1e-3
    )
    assert best[["smiles", "confidence", "level", "class"]].drop_duplicates().smiles.tolist() == [ONE]
    assert best.ppm_error.abs().max() < 1
    assert best.joined_by[3].startswith(
        "isotopologue of 1: mass difference, co-elution (0.1 s apart), shared"
    )
    compound = results.compounds.iloc[0]
    assert (compound.compound_id, compound.n_features, len(results.compounds)) == ("1", 5, 3)
    assert compound.neutral_mass == pytest.approx(composed.mass_of(ONE), abs=1e-4)


@pytest.mark.usefixtures("prior_share")
def test_an_isotopologue_says_nothing_about_its_adduct_or_the_confidence(annotate):
    alone, joined = (
        annotate(blocks).identifications for blocks in ([SPECTRA[0], SPECTRA[6]], [SPECTRA[0], SPECTRA[3]])
    )
    columns = ["smiles", "adduct", "score", "confidence"]
    pd.testing.assert_frame_equal(
        *(hits[hits.feature_id == "1"][columns] for hits in (alone, joined)), atol=2e-4
    )


def test_an_isotopologue_of_a_row_without_a_spectrum_joins_it_and_has_no_name(annotate, write):
    rows = [(1, mz_of(ONE), 60, [20 * area for area in RISING]), (4, mz_of(ONE) + 1.00335, 60.1, RISING)]
    annotated = annotate([SPECTRA[3]], quant=write("quant.csv", mzmine_table(rows))).annotated
    assert annotated[["compound_id", "name"]].to_numpy().tolist() == [["1", ""], ["1", ""]]


def test_a_neighbour_settles_the_ion_of_a_spectrum_that_says_nothing(annotate):
    blank = scan("bare", mz_of(ONE, "[M+K]+"), 60.2, [(mz_of(ONE, "[M+K]+"), 100)])
    alone, joined = (annotate([SPECTRA[0], blank], study=study).best_hits.iloc[1] for study in (False, True))
    assert (joined.smiles, joined.adduct, joined.compound_id) == (ONE, "[M+K]+", "1")
    assert joined.confidence > 2 * alone.confidence


@pytest.mark.parametrize(
    "neighbour",
    [
        ion(2, ONE, "[M+Na]+", 80),
        ion(2, ONE, "[M-H]-", 120, ionmode="negative"),
        ion(2, ONE, "[M+H]+", 60),
        scan(2, mz_of(ONE, "[M+Na]+") + 0.008, 60, composed.peaks_of(ONE)),
        scan(2, composed.peaks_of(ONE)[-2][0], 60, [(51.1, 9), (55.3, 9), (60.2, 9), (70.4, 9)]),
    ],
    ids=["later", "later in the other polarity", "same ion", "other mass", "a peak that fragments otherwise"],
)
def test_these_neighbours_stay_apart(annotate, neighbour):
    assert groups(annotate([SPECTRA[0], neighbour])) == [["1"], ["2"]]


def test_files_are_runs_of_their_own_unless_each_holds_one_feature(model, write, tmp_path):
    for name, blocks in {
        "runs/a": SPECTRA[::6],
        "runs/b": SPECTRA[1::4],
        "ms/1": SPECTRA[:1],
        "ms/2": SPECTRA[1:2],
    }.items():
        write(f"{name}.mgf", "".join(blocks))
    found = (groups(mkl_sop.identify(tmp_path / name, model=model, db=[ONE])) for name in ("runs", "ms"))
    assert list(found) == [[["1"], ["2"], ["6"], ["7"]], [["1", "2"]]]


def test_the_compound_is_not_taken_for_a_fragment_of_its_unknown_cluster(annotate):
    cluster = scan(2, mz_of(ONE) + 101.1204, 60, [*composed.peaks_of(ONE), (mz_of(ONE), 500)])
    results = annotate([SPECTRA[0], cluster])
    assert (groups(results), results.best_hits.smiles[0]) == ([["1"], ["2"]], ONE)


def test_areas_decide_a_doubtful_pair(annotate, write):
    def grouped(areas):
        rows = [(1, mz_of(ONE), 60, RISING), (2, mz_of(ONE, "[M+H-2H2O]+"), 66, areas)]
        return groups(annotate(SPECTRA[:1], quant=write("quant.csv", mzmine_table(rows))))

    assert (grouped(RISING), grouped(FALLING)) == ([["1", "2"]], [["1"], ["2"]])


def test_the_exporters_ion_identity_joins_what_time_alone_would_not(annotate):
    def grouped(**fields):
        unlike = scan(
            2, mz_of(ONE, "[M+H-2H2O]+"), 71, [(51.1, 9), (55.3, 9), (60.2, 9), (70.4, 9)], **fields
        )
        return groups(annotate([ion(1, ONE, "[M+H]+", 60, **fields), unlike]))

    assert grouped(compound_id=4) == [["1"], ["2"]]
    assert grouped(compound_id=4, compound_mass=177.1) == [["1", "2"]]


def test_an_ion_that_the_answer_cannot_give_leaves_its_group(annotate):
    """The neighbours agree with each other within the tolerance, but one misses the formula."""
    shifts = {"[M+H]+": 0.0012, "[M+Na]+": 0.0012, "[2M+H]+": 0.0024, "[M+K]+": 0.0032}
    blocks = [
        scan(n, mz_of(ONE, adduct) + shift, 60, composed.peaks_of(ONE))
        for n, (adduct, shift) in enumerate(shifts.items())
    ]
    results = annotate(blocks)
    assert (groups(results), results.best_hits.smiles[0]) == ([["0", "1", "2"], ["3"]], ONE)


@pytest.mark.usefixtures("prior_share")
def test_no_study_and_features_without_times_rank_each_alone(annotate):
    timed = annotate(SPECTRA, study=False)
    untimed = annotate(block.replace("RTINSECONDS", "OTHER") for block in SPECTRA)
    assert len(timed.compounds) == len(untimed.compounds) == len(SPECTRA)
    pd.testing.assert_frame_equal(timed.identifications, untimed.identifications)


@pytest.mark.parametrize("options", [{}, {"fast": True}, {"top_k": 0}], ids=str)
@pytest.mark.usefixtures("prior_share")
def test_the_stage_changes_nothing_about_a_lone_feature(annotate, options):
    blocks = [
        ion(n, smiles, "[M+H]+", 30 * n, charge=1 + n % 2) for n, smiles in enumerate(composed.UNSEEN[:6])
    ]
    alone, staged = (
        annotate([*blocks, scan("far", 999.1234, 9, [(50.01, 1)])], study=study, **options)
        for study in (False, True)
    )
    for name in ("identifications", "features", "formulas", "warnings", "compounds"):
        tables = (
            getattr(own, name).drop(columns=[*FAMILY_DTYPES], errors="ignore") for own in (alone, staged)
        )
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert alone._evidence == staged._evidence


def test_listed_candidates_are_pooled_too(model, write, tmp_path):
    for name in (1, 2):
        write(f"lists/{name}.csv", "smiles\n" + "\n".join([*composed.MOLECULES[name::2], ONE]))
    results = mkl_sop.identify(
        write("s.mgf", "".join(SPECTRA[:2])), model=model, candidates=tmp_path / "lists"
    )
    assert results.best_hits[["compound_id", "smiles"]].to_numpy().tolist() == [["1", ONE]] * 2


def test_neither_the_order_of_the_file_nor_top_k_changes_a_result(annotate):
    expected = annotate(SPECTRA).best_hits.drop(columns="n_tied")
    for seed, top_k in enumerate((1, 0)):
        shuffled = annotate(random.Random(seed).sample(SPECTRA, len(SPECTRA)), top_k=top_k).best_hits
        found = shuffled.sort_values("feature_id", ignore_index=True).drop(columns="n_tied")
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_neither_workers_nor_resuming_change_the_files(study, write, tmp_path, monkeypatch):
    blocks = [
        ion(f"{n}{adduct}", smiles, adduct, 15 * n)
        for adduct in ("[M+H]+", "[M+Na]+")
        for n, smiles in enumerate(composed.MOLECULES)
    ]
    options = {"model": study / "a.model", "db": study / "built.db", "tables_only": True, "fast": True}
    spectra = write("run.mgf", "".join(blocks))
    assert len(mkl_sop.identify(spectra, out=tmp_path / "two", jobs=2, **options).compounds) < 0.6 * len(
        blocks
    )
    conclude, done = Tasks.conclude, []

    def failing_once(identifier, some):
        done.append(some)
        if len(done) == 3:
            raise mkl_sop.MklSopError("stopped")
        return conclude(identifier, some)

    monkeypatch.setattr(Tasks, "conclude", failing_once)
    with pytest.raises(mkl_sop.MklSopError, match="stopped"):
        mkl_sop.identify(spectra, out=tmp_path / "one", jobs=1, **options)
    monkeypatch.setattr(Tasks, "rank_alone", lambda *_: pytest.fail("a finished task was repeated"))
    mkl_sop.identify(spectra, out=tmp_path / "one", jobs=1, resume=True, **options)
    assert files_of(tmp_path / "one") == files_of(tmp_path / "two")


def test_the_search_for_pairs_and_shared_peaks_equals_comparing_everything(monkeypatch):
    monkeypatch.setattr(pair_evidence, "_IONS_PER_SEARCH", 37)
    rng, observations = np.random.default_rng(0), Observations(300, 0)
    for number in range(300):
        mz, peaks = (
            300 + rng.integers(20) + rng.normal(0, 0.004),
            np.sort(rng.choice(40, rng.integers(9), False)) + 50.0,
        )
        feature = Feature(str(number), [Block(Spectrum([], [], retention_time=rng.uniform(0, 100)))])
        observed = Observation(
            mz=mz,
            isolated_mz=mz,
            ions={"[M+H]+": 1.0},
            peaks=[peaks.tolist(), [1] * len(peaks)],
            is_standard=False,
            errors=None,
        )
        observations.add(feature, observed)
    (run,) = observations.runs()
    evidence, rows = pair_evidence.PairEvidence(run, 1, 10), np.arange(300)
    one, other = np.hstack(list(map(np.array, evidence.matching(rows, run.mz, rows, run.mz, 10))))
    expected = {
        (i, j)
        for i in rows
        for j in rows
        if i != j
        and abs(run.times[i] - run.times[j]) <= 12
        and abs(np.log((run.mz[i] + 200) / (run.mz[j] + 200))) <= 1e-5
    }
    assert set(zip(one, other, strict=True)) == expected
    assert len(expected) > 100
    peaks = [set(own) - {0} for own in run.peak_mz]
    shares = [len(peaks[i] & peaks[j]) / max(len(peaks[i]), 1) for i, j in zip(one, other, strict=True)]
    assert evidence.shares(one, other) == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize("text", ["[M-C15H18BN2O3]+", "[M-CH3Se]+", "[M-C2H7OSi]-"])
def test_the_ion_of_any_fragment_can_be_read_again(text):
    assert str(parse_adduct(text)) == text
