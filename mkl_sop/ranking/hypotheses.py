"""All hypotheses about what a spectrum is, as one table of named terms.

Ranking a feature alone gives this table. Calibrating the masses, pooling related ions and removing candidates
each turn it into another, and scores and probabilities follow from it.

The hypotheses other than the candidates are called unlisted. Close isomers have the same formula, and a
Tanimoto similarity of at least 0.6 between their substructure counts, as most positional isomers do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TypeAlias

import numpy as np

from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.scoring import SCORE_DECIMALS
from mkl_sop.ranking.terms import Weights
from mkl_sop.search.ions import CandidateIon
from mkl_sop.search.query import Query
from mkl_sop.support.arrays import Floats, Integers

NONE = -1


class Kind(IntEnum):
    """The kind of a hypothesis. A model stores each kind's weights under its name, in lower case."""

    CANDIDATE = 0
    CLOSE_ISOMER = 1
    """A close isomer of a candidate, which no database lists."""
    UNKNOWN_STRUCTURE = 2
    """Any other structure of one formula and ion."""
    UNTRIED_FORMULA = 3
    """None of the table's formulas and ions, or no compound at all."""


KindWeights: TypeAlias = Mapping[Kind, Weights]


@dataclass(frozen=True, eq=False)
class HypothesisTable:
    """A row for each hypothesis about one query. The arrays and the terms are its columns."""

    query: Query
    candidates: Sequence[CandidateIon]
    formula_ions: Sequence[FormulaIon]
    kinds: Integers
    candidate_of: Integers
    """Each row's place in `candidates`, or `NONE`."""
    formula_of: Integers
    """Each row's place in `formula_ions`, or `NONE`."""
    terms: Mapping[str, Floats]
    """Each term's unweighted column, with NaN where a row does not have the term."""

    def rows_of(self, kind: Kind) -> Integers:
        """Return the indices of the rows of this kind.

        Candidates and close isomers are in the order of `candidates`, and unknown structures in that of
        `formula_ions`.
        """
        return np.flatnonzero(self.kinds == kind)

    def scores(self, weights_by_sign: Mapping[int, KindWeights]) -> Floats:
        """Return each row's weighted sum of terms, in natural-log odds."""
        signs = [formula.ion.adduct.sign for formula in self.formula_ions]
        # The place `NONE` is the last. A query of unknown polarity has the same weights for both signs.
        sign_of = np.array([*signs, self.query.ions[0].adduct.sign if self.query.ions else 0])[
            self.formula_of
        ]
        scores = np.zeros(len(self.kinds))
        for sign, by_kind in weights_by_sign.items():
            for kind, weights in by_kind.items():
                rows = np.flatnonzero((self.kinds == kind) & (sign_of == sign))
                if len(rows) and (names := [name for name in weights if name in self.terms]):
                    scores[rows] = np.nansum(
                        [weights[name] * self.terms[name][rows] for name in names], axis=0
                    )
        return np.round(scores, SCORE_DECIMALS)

    def with_terms(self, terms: Mapping[str, Floats]) -> "HypothesisTable":
        """Return a copy of the table with these columns added or replaced."""
        return replace(self, terms={**self.terms, **terms})

    def by_formula(self, values: Sequence[float] | Floats, of_untried: float = np.nan) -> Floats:
        """Return a column in which each row has its formula's value, and the untried formula `of_untried`."""
        return np.asarray(np.append(values, of_untried)[self.formula_of])

    def only(self, candidates: np.ndarray, formulas: np.ndarray) -> "HypothesisTable":
        """Return the table with only the candidates and formulas that these masks keep.

        The formula of each kept candidate must be kept too.
        """
        rows = np.append(candidates, True)[self.candidate_of] & np.append(formulas, True)[self.formula_of]
        return HypothesisTable(
            self.query,
            [self.candidates[place] for place in np.flatnonzero(candidates).tolist()],
            [self.formula_ions[place] for place in np.flatnonzero(formulas).tolist()],
            self.kinds[rows],
            np.append(np.cumsum(candidates) - 1, NONE)[self.candidate_of[rows]],
            np.append(np.cumsum(formulas) - 1, NONE)[self.formula_of[rows]],
            {name: column[rows] for name, column in self.terms.items()},
        )


def blank_table(
    query: Query,
    candidates: Sequence[CandidateIon],
    formula_ions: Sequence[FormulaIon],
    formula_of_candidates: Sequence[int],
    kinds: Sequence[Kind],
) -> HypothesisTable:
    """Return a table with the rows of these kinds of hypothesis, and no terms yet."""
    of_candidates = np.arange(len(candidates)), np.array(formula_of_candidates, int)
    places = {
        Kind.CANDIDATE: of_candidates,
        Kind.CLOSE_ISOMER: of_candidates,
        Kind.UNKNOWN_STRUCTURE: (np.full(len(formula_ions), NONE), np.arange(len(formula_ions))),
        Kind.UNTRIED_FORMULA: (np.array([NONE]), np.array([NONE])),
    }
    candidate_of, formula_of = np.hstack([places[kind] for kind in kinds])
    of_rows = np.repeat(kinds, [len(places[kind][0]) for kind in kinds])
    return HypothesisTable(query, candidates, formula_ions, of_rows, candidate_of, formula_of, {})
