"""Learning from a library how common each ion is, and which signals in a spectrum show its adduct.

Both matter only where a query's adduct is unknown. Training withholds the adducts of library spectra. It then
fits the weights under which the true formula and ion are likeliest among those that reach the precursor. The
signals are in `mkl_sop.ranking.ion_evidence`. [M+H]+ and [M-H]- have no weights, so their evidence is always
0.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.common_adducts import DEFAULT_ION_ODDS, common_adducts, protonated
from mkl_sop.chem.structures import Structure
from mkl_sop.chem.valence import ALKALI_METALS
from mkl_sop.learn.listwise import fit_listwise
from mkl_sop.libraries.library import Example, Measurement
from mkl_sop.predictors.shared import IonModel, Predictors
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.formula_search import plausible_formulas
from mkl_sop.ranking.formula_terms import FORMULA_TERMS, compute_formula_terms
from mkl_sop.ranking.hypotheses import Kind
from mkl_sop.ranking.ion_evidence import ION_SIGNALS, ion_signals
from mkl_sop.ranking.unlisted_weights import DEFAULT_UNLISTED_WEIGHTS, FIXED_TERMS
from mkl_sop.search.ions import IonOdds
from mkl_sop.support.arrays import Floats, stable_hash
from mkl_sop.support.parallel import batches, map_tasks
from mkl_sop.training.queries import library_query

# The default odds count as much as a library of this many compounds.
_DEFAULT_COMPOUNDS = 500
_MOST_PER_ION = 1000
_SPECTRA_PER_TASK = 50
# Related ions, such as all dimers, share their weights. An ion with many training spectra may deviate from
# those. These are the standard deviations of the weights' Gaussian priors.
_FAMILY_SPREAD, _ION_SPREAD, _FORMULA_SPREAD = 1.5, 0.7, 3.0
# The fit starts from these weights, and a library that lacks such ions keeps them.
_DEFAULT_WEIGHTS = {
    "in-source loss": {"water_loss": 0.5},
    "adduct": {"constant": -1.5, "has_protonated": 3.5, "has_adduct_alone": 2.0, "above_protonated": -3.0},
    "metal adduct": {"with_metal": 1.0, "without_metal": -1.0},
    "dimer": {"constant": -3.0, "has_protonated": 4.0, "protonated": 3.0, "above_monomer": -5.0},
    "metal dimer": {"constant": -3.0, "has_monomer": 4.0, "monomer": 3.0, "above_monomer": -5.0},
}


@dataclass(frozen=True, eq=False)
class IonSample:
    """One unmerged spectrum of a compound, to be ranked with its adduct withheld."""

    example: Example
    measurement: Measurement
    count: float
    """Its weight in a fit, chosen so that each ion's samples together weigh in proportion to its odds."""


def learn_ion_odds(examples: Sequence[Example]) -> IonOdds:
    """Return each common ion's prior odds against [M+H]+ or [M-H]-, from the examples of one polarity.

    The odds are the square root of the ratio of compounds that give the two ions, smoothed by the defaults.
    The root allows for libraries, which record the other ions far less often than a study meets them.
    """
    sign = examples[0].sign
    counts = Counter(measurement.adduct for example in examples for measurement in example.by_ion)
    shares = {
        adduct: counts[adduct] + _DEFAULT_COMPOUNDS * DEFAULT_ION_ODDS[adduct] ** 2
        for adduct in common_adducts(sign)
    }
    return {adduct: round((share / shares[protonated(sign)]) ** 0.5, 4) for adduct, share in shares.items()}


def draw_ion_samples(examples: Sequence[Example], odds: IonOdds, most_per_ion: int) -> list[IonSample]:
    """Return up to `most_per_ion` spectra of each ion in `odds`, at most one for each neutral compound."""
    by_ion: dict[Adduct, list[tuple[Example, Measurement]]] = {adduct: [] for adduct in odds}
    for example in sorted(examples, key=lambda example: stable_hash(f"ions of {example.structure.smiles}")):
        for measurement in example.by_ion if not example.structure.charge else ():
            if len(by_ion.get(measurement.adduct, range(most_per_ion))) < most_per_ion:
                by_ion[measurement.adduct].append((example, measurement))
    commonest = max(map(len, by_ion.values()))
    # A few spectra must not stand in for very many.
    return [
        IonSample(*pair, min(odds[adduct] * commonest / len(pairs), 3.0))
        for adduct, pairs in by_ion.items()
        for pair in pairs
    ]


def fit_ion_model(
    examples: Sequence[Example], predictors: Predictors, fragment_ppm: float, jobs: int | None
) -> IonModel:
    """Fit the signals' weights so that each spectrum's own formula and ion are likeliest among the others.

    The formula's own terms are fitted alongside, so that the signals learn only what those do not tell.
    `predictors` supply the ions' odds.
    """
    odds, sign = predictors.ions.odds, examples[0].sign
    design = _Design([adduct for adduct in odds if adduct != protonated(sign)])
    samples = draw_ion_samples(examples, odds, _MOST_PER_ION)
    weights = design.prior
    if any(sample.measurement.adduct in design.adducts for sample in samples):
        spectra = ((sample.measurement, sample.example.structure) for sample in samples)
        task = partial(_rows_of_each, design, predictors, fragment_ppm)
        lists = list(chain.from_iterable(map_tasks(task, batches(spectra, _SPECTRA_PER_TASK), jobs)))
        counts = [sample.count for sample in samples]
        weights, _ = fit_listwise(lists, [0] * len(lists), design.prior, design.spreads, counts=counts)
    return IonModel(odds, design.weights_by_ion(weights))


def _rows_of_each(
    design: "_Design",
    predictors: Predictors,
    fragment_ppm: float,
    spectra: list[tuple[Measurement, Structure]],
) -> list[Floats]:
    return [
        design.rows(_formula_ions(*spectrum, predictors, fragment_ppm), predictors) for spectrum in spectra
    ]


def _formula_ions(
    measurement: Measurement, structure: Structure, predictors: Predictors, fragment_ppm: float
) -> list[FormulaIon]:
    """Return the spectrum's true formula and ion, and then the plausible others that reach its precursor."""
    query = library_query(measurement, structure, predictors.ions.odds)
    ion = next(ion for ion in query.ions if ion.adduct == measurement.adduct)
    others = plausible_formulas(query, {ion.adduct.sign: predictors}, fragment_ppm)
    keys = dict.fromkeys([(structure.formula, ion), *others])
    return [FormulaIon(query, *key, fragment_ppm) for key in keys]


def _family(adduct: Adduct) -> str:
    has_metal = any(symbol in ALKALI_METALS for symbol, _ in adduct.change.atoms) if adduct.change else False
    if adduct.molecules > 1:
        return "metal dimer" if has_metal else "dimer"
    return "metal adduct" if has_metal else "adduct" if adduct.mz(0) > 0 else "in-source loss"


class _Design:
    """The fit's columns: the formula terms, then the signals by family and by ion."""

    def __init__(self, adducts: list[Adduct]) -> None:
        self.adducts = adducts
        self._terms = {
            name: weight
            for name, weight in DEFAULT_UNLISTED_WEIGHTS[Kind.UNKNOWN_STRUCTURE].items()
            if name in FORMULA_TERMS and name != "ion_evidence"
        }
        families = list(dict.fromkeys(map(_family, adducts)))
        first, width = len(self._terms), len(ION_SIGNALS)
        self._blocks = {
            group: slice(first + place * width, first + (place + 1) * width)
            for place, group in enumerate([*families, *adducts])
        }
        defaults = [_DEFAULT_WEIGHTS[family].get(name, 0.0) for family in families for name in ION_SIGNALS]
        own = np.zeros(len(adducts) * width)
        self.prior = np.concatenate([list(self._terms.values()), defaults, own])
        of_terms = [0.0 if name in FIXED_TERMS else _FORMULA_SPREAD for name in self._terms]
        self.spreads = np.concatenate(
            [of_terms, np.repeat([_FAMILY_SPREAD, _ION_SPREAD], [len(defaults), len(own)])]
        )

    def rows(self, formula_ions: Sequence[FormulaIon], predictors: Predictors) -> Floats:
        rows = np.zeros((len(formula_ions), len(self.prior)))
        terms = compute_formula_terms(
            formula_ions, {formula_ions[0].ion.adduct.sign: predictors}, self._terms
        )
        rows[:, : len(terms)] = np.column_stack([terms[name] for name in self._terms])
        for row, formula_ion in zip(rows, formula_ions, strict=True):
            if (adduct := formula_ion.ion.adduct) in self._blocks:
                signals = list(ion_signals(formula_ion).values())
                row[self._blocks[_family(adduct)]] = row[self._blocks[adduct]] = signals
        return rows

    def weights_by_ion(self, weights: Floats) -> dict[Adduct, dict[str, float]]:
        sums = (
            weights[self._blocks[_family(adduct)]] + weights[self._blocks[adduct]] for adduct in self.adducts
        )
        return {
            adduct: dict(zip(ION_SIGNALS, summed.round(3).tolist(), strict=True))
            for adduct, summed in zip(self.adducts, sums, strict=True)
        }
