"""A join must earn its place: against the run's chance pairs, and against the feature's own answer."""

import numpy as np
import pytest

import mkl_sop
from mkl_sop.io.tables.ion_identities import ion_identity
from mkl_sop.spectra.isotopes import CARBON_STEP
from mkl_sop.spectra.spectrum import Block, Feature, Spectrum
from mkl_sop.study.evidence_weights import STARTING_WEIGHTS, JoinEvidence, learn_weights
from mkl_sop.study.grouping import group_ions
from mkl_sop.study.observations import Observation, Observations
from mkl_sop.study.pair_evidence import PairEvidence
from tests import composed
from tests.study.composed_study import (
    ONE,
    RISING,
    ion,
    isotopologue,
    mz_of,
    mzmine_table,
    scan,
    with_confidence,
)

# One of its fragments is the ion of the smaller compound.
SMALL, LARGE = "CCCC(=O)Nc1ccccc1", "CCCC(=O)Nc1ccc(OCCO)cc1"


def test_evidence_that_chance_pairs_have_as_often_loses_its_weight():
    rng = np.random.default_rng(0)
    terms = np.zeros((115_000, len(JoinEvidence)))
    terms[:, JoinEvidence.CONSTANT] = 1
    terms[:, [JoinEvidence.MASS, JoinEvidence.FRAGMENTS]] = rng.normal(size=(len(terms), 2))
    # 15,000 true pairs beside 50,000 by chance. Their density over that of chance is 0.3 exp(2 mass - 2).
    terms[:15_000, JoinEvidence.MASS] += 2
    weights = learn_weights(terms, np.zeros(len(terms)), np.arange(len(terms)) < 65_000, np.zeros(len(terms)))
    expected = [np.log(0.3) - 2, 2, 0]
    assert weights[[JoinEvidence.CONSTANT, JoinEvidence.MASS, JoinEvidence.FRAGMENTS]] == pytest.approx(
        expected, abs=0.3
    )
    assert (learn_weights(terms[:5], np.zeros(5), np.ones(5, bool), np.zeros(5)) == STARTING_WEIGHTS).all()


def run_of(features):
    """Each is an m/z and a time, of an [M+H]+ or an [M+Na]+ without peaks."""
    observations, ions = Observations(len(features), 0), {"[M+H]+": 0.5, "[M+Na]+": 0.5}
    for number, (mz, time) in enumerate(features):
        observed = Observation(
            mz=mz, isolated_mz=mz, ions=ions, peaks=[[], []], is_standard=False, errors=None
        )
        observations.add(Feature(str(number), [Block(Spectrum([], [], retention_time=time))]), observed)
    (run,) = observations.runs()
    return PairEvidence(run, 1, 10)


def test_a_mass_difference_that_is_as_common_far_apart_joins_little():
    rng, sodium = np.random.default_rng(0), 21.98194
    masses, times = rng.uniform(200, 700, 600), rng.uniform(0, 600, 600)

    def joined(gaps):
        features = [*zip(masses, times, strict=True), *zip(masses + sodium, times + gaps, strict=True)]
        groups = [[own.position for own in group] for group in group_ions(run_of(features))]
        return sum(len(group) == 2 and abs(group[0] - group[1]) == 600 for group in groups)

    assert joined(rng.normal(0, 1, 600)) > 550
    by_chance = rng.uniform(-45, 45, 600)
    assert joined(by_chance) < 0.2 * (np.abs(by_chance) < 6).sum()


def test_pairs_are_counted_by_their_gap_as_by_comparing_all():
    times = np.random.default_rng(1).uniform(0, 100, 80)
    evidence = run_of([(300.0, time) for time in times])
    one, other = np.nonzero(~np.eye(80, dtype=bool))
    for shift in (0, 30, -30):
        shifted, gaps = evidence.shifted(shift), evidence.run.times[other] - evidence.run.times[one]
        is_near = np.abs(gaps - shift) <= 12
        assert shifted.pairs_by_gap().tolist() == np.bincount(shifted.gaps(one, other)[is_near]).tolist()


@pytest.fixture
def beside_a_parent(model, write):
    """A compound that is also a peak in the spectrum of a heavier one, and fragments as that does."""
    peaks = [*composed.peaks_of(SMALL), (round(mz_of(SMALL), 4), 300), *composed.peaks_of(LARGE)[-3:]]

    def identify(seconds, db=(SMALL, LARGE), **options):
        blocks = (
            ion("small", SMALL, "[M+H]+", 60),
            scan("large", mz_of(LARGE), 60 + seconds, peaks, adduct="M+H"),
        )
        spectra = write("a.mgf", "".join(blocks))
        return mkl_sop.identify(spectra, model=with_confidence(model), db=list(db), **options)

    return identify


def test_a_feature_that_may_be_either_keeps_its_name_and_is_flagged(beside_a_parent):
    small = beside_a_parent(7).annotated.iloc[0]
    assert (small.compound_id, small.smiles) == ("small", SMALL)
    assert small["flags"].endswith("possible parent large")
    unnamed = beside_a_parent(7, db=[LARGE]).annotated.iloc[0]
    assert (unnamed.compound_id, "in-source fragment" in unnamed["flags"].split("; ")) == ("large", True)


def test_a_sure_join_outweighs_a_name_and_the_suspect_is_told_why(beside_a_parent, write):
    rows = [("small", mz_of(SMALL), 60, RISING), ("large", mz_of(LARGE), 60, RISING)]
    header, *lines = mzmine_table(rows).splitlines()
    table = [f"annotation network number,{header}", *(f"1,{line}" for line in lines)]
    quant, suspects = write("quant.csv", "\n".join(table)), write("suspects.csv", f"smiles\n{SMALL}\n")
    results = beside_a_parent(0, quant=quant, suspects=suspects)
    assert results.annotated.compound_id.tolist() == ["large", "large"]
    assert results.suspects[["found", "feature_id", "note"]].to_numpy().tolist() == [
        ["no", "small", "the feature of its mass was joined to another compound"]
    ]


def test_a_declined_fragment_keeps_its_own_adducts(model, write):
    ammonium = mz_of(SMALL, "[M+NH4]+")
    peaks = [*composed.peaks_of(SMALL), (round(ammonium, 4), 300), *composed.peaks_of(LARGE)[-3:]]
    blocks = ion(1, SMALL, "[M+H]+", 60), ion(2, SMALL, "[M+NH4]+", 60), scan(3, mz_of(LARGE), 67, peaks)
    results = mkl_sop.identify(
        write("a.mgf", "".join(blocks)), model=with_confidence(model), db=[SMALL, LARGE]
    )
    assert results.features[["compound_id", "relation"]].to_numpy().tolist() == [
        ["1", ""],
        ["1", "adduct"],
        ["3", ""],
    ]
    assert "possible parent 3" in results.annotated["flags"][1]


def test_a_doubtful_half_step_takes_no_name_and_contradicts_no_stated_adduct(annotate):
    half = scan(2, mz_of(ONE) + CARBON_STEP / 2, 65, [(51.1, 9)])
    results = annotate([ion(1, ONE, "[M+H]+", 60), half]).annotated
    assert (results.smiles[0], results.compound_id.tolist()) == (ONE, ["1", "2"])
    stated = ion(1, ONE, "[M+H]+", 65, precursortype="[M+H]+")
    results = annotate([stated, half, isotopologue(3, ONE, 65)]).annotated
    assert (results.adduct[2], results.compound_id.tolist()) == ("[M+H]+ (M+1)", ["1", "2", "1"])


def test_ms_dials_mark_of_a_fragment_is_no_ion_identity():
    identity = ion_identity({"comment": "adduct linked to 7_[M+H]+; found in higher mz's MsMs_966"})
    assert (identity.partners, identity.heavier) == (["7"], ["966"])


def test_the_scores_overrule_the_adduct_of_an_ion_identity_network(annotate):
    wrongly = {"precursortype": "[M+Na]+", "compound_id": 4}
    stated, inferred = (
        annotate([ion(1, ONE, "[M+H]+", 60, **wrongly, **more)]).best_hits.iloc[0]
        for more in ({}, {"compound_mass": 155.1})
    )
    assert stated.smiles != ONE
    assert (inferred.smiles, inferred.adduct) == (ONE, "[M+H]+")
    sodium = ion(1, ONE, "[M+Na]+", 60, **wrongly, compound_mass=177.1)
    assert annotate([sodium], adduct="[M+H]+").best_hits.adduct[0] == "[M+Na]+"


@pytest.mark.parametrize("charge", [2, 3])
def test_isotopologues_of_a_multiply_charged_ion_are_counted_in_daltons(annotate, write, charge):
    large = "CC(=O)" + "NC(C)C(=O)" * 9 + "O"
    mz = mz_of(large, f"[M+{charge}H]{charge}+")
    rows = [(n, mz + n * CARBON_STEP / charge, 60, [area / 3**n for area in RISING]) for n in range(4)]
    rows.append((4, mz_of(large), 60, RISING))
    spectrum = ion(4, large, "[M+H]+", 60)
    annotated = annotate([spectrum], quant=write("quant.csv", mzmine_table(rows))).annotated
    assert annotated.compound_id.nunique() == 1
    own = f"[M+{charge}H]{charge}+"
    assert annotated.adduct.tolist() == [own, *(f"{own} (M+{n})" for n in (1, 2, 3)), "[M+H]+"]


@pytest.mark.parametrize(
    ("case", "ions"),
    [
        ("51_doubly_charged_isotopes", ["[M+2H]2+", "[M+2H]2+ (M+1)", "[M+2H]2+ (M+2)"]),
        ("52_triply_charged", ["[M+2H]2+", "[M+H]+", "[M+3H]3+"]),
    ],
)
def test_bradykinins_ions_are_one_compound(shared, case, ions):
    path = shared / "formats/tables" / case
    annotated = mkl_sop.identify(f"{path}.mgf", quant=f"{path}_quant.csv", db=f"{path}_db.csv").annotated
    assert (annotated.adduct.tolist(), annotated.compound_id.nunique()) == (ions, 1)
