"""Fit the errors of isotope peaks' heights to measured patterns, and print the defaults of `IsotopeModel`.

With a model, measure instead what the isotope score adds for compounds that are kept out of the fit.
README.md describes the input.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy

from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.decomposition import ELEMENTS, decompose
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from
from mkl_sop.model.model import read_model
from mkl_sop.predictors.formula_prior import as_counts, starter_formula_prior
from mkl_sop.predictors.isotopes import IsotopeModel, expected_heights
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.tabulation import tabulate
from mkl_sop.search.ions import Ion, default_ions
from mkl_sop.search.query import Query
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.cleaning import clean_spectrum
from mkl_sop.spectra.isotopes import Pattern, isotope_pattern, precursor_tolerance
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Spectrum, sign_of
from mkl_sop.support.arrays import Floats, log_sum, stable_hash
from mkl_sop.support.monitor import SilentMonitor

FOLDS = 5
SETTINGS = SearchSettings()
# The errors that releases before the fit assumed, and where the fit starts.
BY_JUDGEMENT = IsotopeModel(0.02, 0.15, 0.02, 1.0)
# A library's patterns are free of noise, and give errors under which a study's true formulas would lose.
NOISE_IN_A_STUDY = 0.01


@dataclass(frozen=True, eq=False)
class Standard:
    """The [M+H]+ or [M-H]- of one compound."""

    formula: Formula
    sign: int
    pattern: Pattern
    fragments: Spectrum | None
    expected: Floats
    """The isotope heights of its own formula, and then those of the other formulas of its mass."""
    prior: Floats
    """The log odds of those formulas."""

    @property
    def fold(self) -> int:
        return stable_hash(str(self.formula)) % FOLDS


def read_standards(path: Path) -> Iterator[Standard]:
    """Those with at least one isotope peak. MS1 and MS2 records are paired by name and polarity."""
    blocks = list(blocks_from(path, MetadataDefaults(), SilentMonitor()))
    fragments = {
        (own.spectrum.name, own.spectrum.polarity): own.spectrum for own in blocks if own.ms_level != 1
    }
    for survey in (block.spectrum for block in blocks if block.ms_level == 1):
        formula, sign = parse_formula(survey.formula or ""), sign_of(survey.polarity) or 1
        mz = protonated(sign).mz(formula.mass)
        pattern = isotope_pattern(Peaks(survey.mz, survey.intensity), mz)
        if len(pattern) > 1 and abs(pattern[0][0] - mz) < precursor_tolerance(mz):
            own, others = (
                as_counts([formula]),
                decompose(*Ion(protonated(sign)).mass_range(mz, SETTINGS.ppm_at(mz)), 0),
            )
            counts = np.vstack([own, others[(others != own).any(axis=1)]])
            prior = starter_formula_prior().composition(counts)
            expected = expected_heights(counts + sign * as_counts([parse_formula("H")]), ELEMENTS)
            yield Standard(
                formula, sign, pattern, fragments.get((survey.name, survey.polarity)), expected, prior
            )


def fitted(standards: Sequence[Standard]) -> IsotopeModel:
    """The errors under which each standard's own formula is likeliest among those of its mass."""

    def loss(logarithms: Floats) -> float:
        model = IsotopeModel(*np.exp(logarithms))
        scores = (own.prior + model.fits(own.pattern, own.expected) for own in standards)
        return sum(log_sum(own) - float(own[0]) for own in scores)

    start = np.log(list(vars(BY_JUDGEMENT).values()))
    found = scipy.optimize.minimize(loss, start, method="L-BFGS-B", tol=1e-4)
    model = IsotopeModel(*(float(f"{value:.2g}") for value in np.exp(found.x)))
    return replace(model, height_error=max(model.height_error, NOISE_IN_A_STUDY))


def is_formula_right(standard: Standard, rankers: Rankers, model: IsotopeModel | None) -> bool:
    """Whether its formula comes first without candidates or an adduct. `None` withholds the pattern."""
    spectrum, ranker, mz = standard.fragments, rankers[standard.sign], standard.pattern[0][0]
    query = Query(
        mz,
        SETTINGS.ppm_at(mz),
        clean_spectrum(
            Peaks(spectrum.mz, spectrum.intensity) if spectrum else Peaks(np.empty(0), np.empty(0)), mz, 1
        ),
        default_ions(ranker.predictors.ions.odds, [standard.sign]),
        adduct_is_known=False,
        isotopes=standard.pattern if model else (),
        precursor_is_measured=True,
    )
    own = {
        standard.sign: replace(ranker, predictors=replace(ranker.predictors, isotopes=model or BY_JUDGEMENT))
    }
    table = tabulate(query, [], own, SETTINGS.fragment_ppm)
    return any(first.formula_ion.formula == standard.formula for first in Ranking.of(table, own).formulas[:1])


def measure(standards: Sequence[Standard], rankers: Rankers) -> None:
    right, judged = Counter[str](), 0
    for fold in range(FOLDS):
        without_fold = fitted([own for own in standards if own.fold != fold])
        for standard in (own for own in standards if own.fold == fold and own.fragments):
            judged += 1
            for name, model in (("none", None), ("by judgement", BY_JUDGEMENT), ("fitted", without_fold)):
                right[name] += is_formula_right(standard, rankers, model)
    print("isotope_score\tions\tfirst_formula_right")
    for name, count in right.items():
        print(f"{name}\t{judged}\t{count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    standards = list(read_standards(arguments.patterns))
    if arguments.model:
        measure(standards, read_model(arguments.model)._rankers)
    else:
        print(f"{len(standards)} patterns: {fitted(standards)}")


if __name__ == "__main__":
    main()
