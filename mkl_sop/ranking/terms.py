"""The terms of a candidate's score, which is their weighted sum in natural-log odds.

`TERMS` drives scoring, fitting, the model file, the ablation, the report's labels and the methods paragraph,
so a new term is one entry here. A model stores its weights by name, and is scored without the terms that it
has no weight for.

The weights that are not fitted are set by judgement, or are 1 for a term that is in log odds already. The
confidence is calibrated without the terms that a user asks for: `library`, `standard_time`, `count` and
`biological`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

import numpy as np

from mkl_sop.libraries.matches import LibraryMatch, elutes_in_time, matches_of
from mkl_sop.network.network import Isomers, Network
from mkl_sop.predictors.fragmentation import FragmentationModel, peak_scale
from mkl_sop.predictors.structure_classes import bundled_classes
from mkl_sop.ranking.evidence import CandidateList, Evidence, FormulaIon
from mkl_sop.ranking.ion_evidence import ion_evidence
from mkl_sop.ranking.lipid_evidence import evidence_for_structure
from mkl_sop.support.arrays import Floats, Integers

Weights: TypeAlias = Mapping[str, float]
Compute: TypeAlias = Callable[[Evidence, Integers], Floats]
_SIMILARITY_POWER, _TELLING_PEAKS = 2, 3
# The term `mass_error` at about twice the run's spread. Beyond that, a chance candidate's error is likelier.
USUAL_MASS_ERROR = -2.0


@dataclass(frozen=True)
class Term:
    """One term of a candidate's score: how it is computed, weighted and described."""

    name: str
    """Its key in stored models and results, so it never changes."""
    compute: Compute
    """Its values for the given rows of a candidate list. Higher is better."""
    _: KW_ONLY
    default_weight: float
    """The prior of the fit, and the weight for a library that is too small to fit it."""
    label: str
    """Its name in the report."""
    short_name: str
    """Its name in the ablation, where it follows "without"."""
    description: str
    """The phrase that describes it in the methods paragraph."""
    is_fitted: bool = True
    is_in_fast: bool = True
    is_retired: bool = False
    """Only earlier models have a weight for it."""
    is_optional: bool = False
    """It counts only in a run that asks for it, with any model."""
    shortlist: Callable[[CandidateList], int] | None = None
    """For a costly term: how many candidates get it, the best by the terms without a shortlist."""
    compute_together: Callable[[Sequence[tuple[Evidence, Integers]]], list[Floats]] | None = None
    """For a costly term that is quicker for many lists at once."""
    ceilings: Callable[[CandidateList], Floats | None] | None = None
    """For a costly term: about the most that each candidate could get, if that is known."""
    supports_formula: bool = False
    """Whether it counts towards the support that a structure lends its formula."""


def _of_formula(value: Callable[[FormulaIon], float]) -> Compute:
    return lambda evidence, rows: evidence.listed.by_formula(value)[rows]


def _fragment_scores(wanted: Sequence[tuple[Evidence, Integers]]) -> list[Floats]:
    """Return the term `fragments` for the given rows of each list.

    It is Σ w log(1 + probability / floor) over the fragments, divided by √(Σ w) over all peaks. Here w is
    intensity^0.3, relative to the strongest fragment peak.
    """
    scores: list[Floats] = [np.zeros(len(rows)) for _, rows in wanted]
    by_model: dict[FragmentationModel, list[tuple[Isomers, Floats, np.ndarray, float]]] = {}
    for (evidence, rows), own in zip(wanted, scores, strict=True):
        listed = evidence.listed
        scale, formula_of = peak_scale(listed.query.peaks, listed.fragment_ppm), listed.formula_of[rows]
        for place in np.unique(formula_of).tolist():
            if (model := listed.predictors.fragmentation) and (
                ion := listed.formula_ions[place].fragmented_ion
            ):
                is_isomer = formula_of == place
                isomers = [listed.structures[row].smiles for row in rows[is_isomer].tolist()]
                by_model.setdefault(model, []).append(((isomers, ion), own, is_isomer, scale))
    for model, parts in by_model.items():
        sums = model.fragment_scores([isomers for isomers, *_ in parts])
        for (_, own, is_isomer, scale), of_isomers in zip(parts, sums, strict=True):
            own[is_isomer] = of_isomers / scale
    return scores


def _fragmented_count(listed: CandidateList) -> int:
    model = listed.predictors.fragmentation
    return model.scoring.shortlist if model else len(listed)


def _fragment_ceilings(listed: CandidateList) -> Floats | None:
    if not (model := listed.predictors.fragmentation) or not isinstance(model.predictor, Network):
        return None
    scale = peak_scale(listed.query.peaks, listed.fragment_ppm)
    return listed.by_formula(lambda own: model.ceiling(own.annotation.fragments) / scale)


def _ion_odds(evidence: Evidence, rows: Integers) -> Floats:
    return np.array([evidence.listed.candidates[row].log_odds for row in rows.tolist()])


def _ion_evidence(evidence: Evidence, rows: Integers) -> Floats:
    model = evidence.listed.predictors.ions
    return evidence.listed.by_formula(lambda formula_ion: ion_evidence(formula_ion, model))[rows]


def _isotope_fit(evidence: Evidence, rows: Integers) -> Floats:
    model = evidence.listed.predictors.isotopes
    return evidence.listed.by_formula(lambda formula_ion: formula_ion.isotope_fit(model) or 0.0)[rows]


def _of_matches(value: Callable[[list[LibraryMatch]], float]) -> Callable[[Evidence, Integers], Floats]:
    """A term that follows from the matches with a candidate's own references, and is 0 without any."""

    def compute(evidence: Evidence, rows: Integers) -> Floats:
        ions, matches = evidence.listed.candidates, evidence.listed.query.matches
        own = (
            matches_of(ions[row].candidate.structure, ions[row].ion.adduct, matches) for row in rows.tolist()
        )
        return np.array([value(some) if some else 0.0 for some in own])

    return compute


def library_evidence(own: list[LibraryMatch]) -> float:
    """Return the term `library`, from 0 to 1, for a candidate's matches with its own references.

    It is the best squared similarity, as isomers share peaks and so a weak match says little. A match of
    fewer than three peaks counts less. The term is 0 if the candidate's standard elutes at another time.
    """
    if elutes_in_time(own) is False:
        return 0.0
    return max(match.similarity**_SIMILARITY_POWER * min(match.peaks / _TELLING_PEAKS, 1) for match in own)


def _natural_product_prior(evidence: Evidence, rows: Integers) -> Floats:
    structures = [evidence.listed.structures[row] for row in rows.tolist()]
    return bundled_classes().structure_prior(structures, evidence.definition)


def _lipid_evidence(evidence: Evidence, rows: Integers) -> Floats:
    listed = evidence.listed
    formula_ions = (listed.formula_ions[place] for place in listed.formula_of[rows].tolist())
    structures = (listed.structures[row] for row in rows.tolist())
    return np.array(list(map(evidence_for_structure, structures, formula_ions)))


def _standard_time(own: list[LibraryMatch]) -> float:
    return {True: 1.0, False: -1.0, None: 0.0}[elutes_in_time(own)]


def _before_the_study(_: Evidence, rows: Integers) -> Floats:
    """Return zeros. The study stage fills these terms in, once it has seen all features."""
    return np.zeros(len(rows))


TERMS = [
    Term(
        "fragments",
        lambda evidence, rows: _fragment_scores([(evidence, rows)])[0],
        default_weight=1.6,
        label="Fragment evidence",
        short_name="fragment evidence",
        description="in-silico fragmentation learned from that library",
        is_in_fast=False,
        shortlist=_fragmented_count,
        compute_together=_fragment_scores,
        ceilings=_fragment_ceilings,
        supports_formula=True,
    ),
    Term(
        "kernel",
        lambda evidence, rows: evidence.fingerprints.kernel[rows],
        default_weight=12.0,
        label="Kernel score",
        short_name="the kernel score",
        description="the match with the predicted fingerprint",
        supports_formula=True,
    ),
    Term(
        "formula_fit",
        _of_formula(lambda formula_ion: formula_ion.fit),
        default_weight=5.0,
        label="Formula fit",
        short_name="formula fit",
        description="how well the formula explains the peaks",
    ),
    Term(
        "precursor",
        _of_formula(lambda formula_ion: formula_ion.precursor_fit),
        default_weight=2.0,
        label="Precursor mass",
        short_name="the precursor peak",
        description="the precursor's mass error",
    ),
    Term(
        "novelty",
        lambda evidence, rows: -evidence.fingerprints.novelty()[rows],
        default_weight=0.1,
        label="Substructures new to the library",
        short_name="novelty",
        description="a novelty penalty for substructures that the library lacks",
        is_retired=True,
        is_in_fast=False,
    ),
    Term(
        "isotopes",
        _isotope_fit,
        default_weight=1.0,
        label="Isotope pattern",
        short_name="the isotope pattern",
        description="the isotope pattern where it was measured",
        # Libraries have no MS1 to learn it from.
        is_fitted=False,
    ),
    Term(
        "ion",
        _ion_odds,
        default_weight=1.0,
        label="Odds of the ion",
        short_name="the odds of the ion",
        description="the adduct's prior odds where it was unknown",
        is_fitted=False,
    ),
    Term(
        "ion_evidence",
        _ion_evidence,
        default_weight=1.0,
        label="Signs of the ion",
        short_name="ion evidence",
        description="the spectrum's evidence for that adduct",
    ),
    Term(
        "library",
        _of_matches(library_evidence),
        # Near the bundled model's. Stored models whose library had one laboratory rely on it.
        default_weight=6.6,
        label="Library match",
        short_name="the library match",
        description="the entropy similarity (Li et al., Nat. Methods 18, 2021) to references of the same ion",
        is_optional=True,
        supports_formula=True,
    ),
    Term(
        "standard_time",
        _of_matches(_standard_time),
        default_weight=3.0,
        label="Time of its standard",
        short_name="the standard's time",
        description="the retention time of a standard",
        is_fitted=False,
        is_optional=True,
    ),
    Term(
        "count",
        lambda evidence, rows: np.log1p(
            [evidence.listed.candidates[row].candidate.count for row in rows.tolist()]
        ),
        default_weight=0.5,
        label="Count in the database",
        short_name="the count",
        description="a prior from the logarithm of a count in the database",
        is_fitted=False,
        is_optional=True,
    ),
    Term(
        "biological",
        _natural_product_prior,
        default_weight=1.0,
        label="Likeness to natural products",
        short_name="the biological prior",
        description="a prior for formulas and structures like those of natural products",
        is_fitted=False,
        is_optional=True,
    ),
    Term(
        "lipid",
        _lipid_evidence,
        default_weight=1.0,
        label="Fragments of its lipid class",
        short_name="lipid fragments",
        description="the fragments of a lipid's head group and chains",
        is_fitted=False,
        is_in_fast=False,
        is_optional=True,
    ),
    Term(
        "mass_error",
        _before_the_study,
        default_weight=1.0,
        label="Mass error for this run",
        short_name="mass calibration",
        description="the precursor's error against those of the run's confident hits",
        is_fitted=False,
        is_optional=True,
    ),
    Term(
        "study_prior",
        _before_the_study,
        default_weight=1.0,
        label="Prior learned from this run",
        short_name="the learned prior",
        description="a prior that was learned from the run",
        is_fitted=False,
        is_optional=True,
    ),
    Term(
        "family",
        _before_the_study,
        default_weight=1.0,
        label="Formulas in its family",
        short_name="the family",
        description="the formulas of compounds with like spectra",
        is_fitted=False,
        is_optional=True,
    ),
    Term(
        "related_ions",
        _before_the_study,
        default_weight=1.0,
        label="Related ions",
        short_name="related ions",
        description="the scores of the compound's other ions",
        is_fitted=False,
        is_optional=True,
    ),
]
STUDY_TERMS = [term.name for term in TERMS if term.compute is _before_the_study]


def default_weights() -> dict[str, float]:
    """Return the default weight of each term that is neither optional nor retired, by name."""
    return {term.name: term.default_weight for term in TERMS if not term.is_retired and not term.is_optional}


def terms_of(weights: Weights) -> list[Term]:
    """Return the terms that have a weight, in the order of `TERMS`."""
    return [term for term in TERMS if term.name in weights]


def fast_weights(weights: Weights) -> dict[str, float]:
    """Return the weights of the terms that `--fast` computes.

    Isomers then differ only in the kernel score.
    """
    return {term.name: weights[term.name] for term in terms_of(weights) if term.is_in_fast}
