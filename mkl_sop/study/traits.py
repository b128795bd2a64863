"""What the study's prior may know about a hypothesis: its origin, its halogens and its predicted class.

A trait is a phrase that completes "candidates that are ...", so that a report can show it as it is.

A candidate's origin is which `--db` holds it, or its source in the starter database. Libraries, suspects and
candidate lists give no origin. Of an unknown structure, only the halogens of its formula are known.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from mkl_sop.chem.formula import Formula
from mkl_sop.chem.valence import HALOGENS
from mkl_sop.databases.candidates import Candidate
from mkl_sop.io.structures.counts import count_traits
from mkl_sop.predictors.structure_classes import NO_CLASS, bundled_classes
from mkl_sop.ranking.coverage import Coverage, coverage_of
from mkl_sop.ranking.hypotheses import NONE, HypothesisTable, Kind
from mkl_sop.ranking.ranker import Rankers, weights_of
from mkl_sop.support.arrays import Floats, Integers, softmax

HALOGENATED = "halogenated"
_PATHWAY = "pathway"
# The terms of `--prior` and `--preset`, from which the learned prior starts.
_STARTING_TERMS = ("count", "biological")


class Profile(NamedTuple):
    """All that the prior knows about a hypothesis."""

    peers: str
    """The name of the hypotheses that it is compared with, as equally much is known about them.

    A suspect has no known origin, for example, and must not lose by that.
    """
    traits: tuple[str, ...]


TraitTally: TypeAlias = list[tuple[str, list[str], list[float]]]
"""A feature as the prior's fit needs it, in JSON types. For each profile: its two fields, and then its
probability under each `Coverage`, followed by how many hypotheses have it."""


@dataclass(frozen=True, eq=False)
class ProfiledRows:
    """The profiles of a table's rows."""

    profiles: list[Profile]
    profile_of: Integers
    coverage: Integers
    counts: Floats
    """How much each row counts among its peers before the spectrum is seen."""

    @classmethod
    def of(cls, table: HypothesisTable, rankers: Rankers) -> "ProfiledRows":
        """Return the profiles of the table's rows. An unlisted close isomer has that of its candidate."""
        of_candidates = _candidate_profiles(table, rankers)
        of_formulas = [Profile("formula", _halogens(own.formula)) for own in table.formula_ions]
        each = [*of_candidates, *of_formulas, Profile("untried formula", ())]
        of_unlisted = np.where(table.formula_of == NONE, NONE, len(of_candidates) + table.formula_of)
        places = np.where(table.candidate_of == NONE, of_unlisted, table.candidate_of)
        number_of = {profile: number for number, profile in enumerate(sorted(set(each)))}
        starting = {
            sign: {
                kind: {name: own.get(name, 0.0) for name in _STARTING_TERMS} for kind, own in kinds.items()
            }
            for sign, kinds in weights_of(rankers).items()
        }
        counts = np.exp(table.scores(starting)) * (table.kinds != Kind.CLOSE_ISOMER)
        profile_of = np.array([number_of[profile] for profile in each])[places]
        return cls(list(number_of), profile_of, coverage_of(table), counts)

    def tally(self, scores: Floats) -> TraitTally | None:
        """Return the feature's tally from its scores without the prior, or `None` without candidates."""
        if Coverage.COMPOUND not in self.coverage:
            return None
        sums = np.zeros((len(self.profiles), len(Coverage) + 1))
        np.add.at(sums, (self.profile_of, self.coverage), softmax(scores))
        np.add.at(sums[:, -1], self.profile_of, self.counts)
        rows = zip(self.profiles, sums.tolist(), strict=True)
        return [(profile.peers, list(profile.traits), own) for profile, own in rows]


def _candidate_profiles(table: HypothesisTable, rankers: Rankers) -> list[Profile]:
    candidates = [own.candidate for own in table.candidates]
    if not candidates:
        return []
    places = with_pathways(table, rankers).terms[_PATHWAY][table.kinds == Kind.CANDIDATE].astype(int)
    return list(map(_profile, candidates, bundled_classes().levels[0][0][places].tolist()))


def with_pathways(table: HypothesisTable, rankers: Rankers) -> HypothesisTable:
    """Return the table with a column for each candidate's likeliest pathway, so it is predicted only once."""
    if _PATHWAY in table.terms or not table.candidates:
        return table
    model, definition = bundled_classes(), next(iter(rankers.values())).fingerprint.output.definition
    pathways, pathway_of = model.levels[0]
    leaves = model.of_structures([own.candidate.structure for own in table.candidates], definition)
    likeliest = (leaves @ np.eye(len(pathways), dtype=leaves.dtype)[pathway_of]).argmax(axis=1)
    return table.with_terms({_PATHWAY: np.append(likeliest, np.nan)[table.candidate_of]})


def _profile(candidate: Candidate, pathway: str) -> Profile:
    of_class = "predicted to be " + ("synthetic" if pathway == NO_CLASS else pathway.lower())
    traits = {*candidate.origins, *count_traits(candidate.count), *_halogens(candidate.structure.formula)}
    peers = "candidate of known origin" if candidate.origins else "candidate"
    return Profile(peers, tuple(sorted({*traits, of_class})))


@lru_cache(maxsize=4096)
def _halogens(formula: Formula) -> tuple[str, ...]:
    return (HALOGENATED,) if any(formula[symbol] for symbol in HALOGENS) else ()
