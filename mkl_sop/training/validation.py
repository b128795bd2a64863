"""The validation set: held-out compounds, whose unmerged spectra are ranked against the databases."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mkl_sop.chem.decoys import decoy_isomers, neighbourhoods
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure, standardise
from mkl_sop.databases.candidates import Candidate
from mkl_sop.libraries.library import Example, Measurement
from mkl_sop.search.ions import CandidateIon, match_listed, search_by_mass, stated_ions
from mkl_sop.search.query import Query
from mkl_sop.spectra.cleaning import Peaks
from mkl_sop.support import defaults
from mkl_sop.support.errors import ParseError
from mkl_sop.support.hashing import stable_hash
from mkl_sop.training.candidate_sets import TrainingCandidates

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 1000
_DECOYS = 24
_NOISE_EVERY = 8


@dataclass(frozen=True, eq=False)
class LabelledQuery:
    query: Query
    candidates: list[CandidateIon]
    answer: Structure

    @cached_property
    def place_of_answer(self) -> int | None:
        structures = (ion.candidate.structure for ion in self.candidates)
        return next(
            (n for n, structure in enumerate(structures) if structure.is_same_compound(self.answer)), None
        )


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """In each query, the answer is the first candidate and any decoys are the last."""

    queries: list[LabelledQuery]
    reported: dict[int, int]
    """The queries that the held-out accuracy counts, by place, each with its number of real candidates.

    There is one for each compound that has other candidates in the databases.
    """
    noise: list[LabelledQuery]
    """Spectra of random peaks, for which no hit is right."""


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Split the examples by skeleton into those to fit and those to validate on."""
    skeletons = sorted({example.skeleton for example in examples}, key=stable_hash)
    held_out = set(skeletons[: min(MOST_HELD_OUT, int(HELD_OUT_SHARE * len(skeletons)))])
    return (
        [example for example in examples if example.skeleton not in held_out],
        [example for example in examples if example.skeleton in held_out],
    )


def build_validation_set(
    held_out: Sequence[Example], fitted: Sequence[Example], candidates: TrainingCandidates
) -> ValidationSet:
    """Every other list also gets decoys, so that the weights suit large databases too."""
    plausible = set().union(*(neighbourhoods(example.structure.smiles) for example in fitted))
    queries, reported, noise = list[LabelledQuery](), {}, []
    for number, example in enumerate(held_out):
        for place, measurement in enumerate(example.samples):
            labelled = labelled_query(measurement, example.structure, candidates)
            if place == 0 and len(labelled.candidates) > 1:
                reported[len(queries)] = len(labelled.candidates)
            if place == 0 and number % _NOISE_EVERY == 0:
                noise.append(replace(labelled, query=_as_noise(labelled.query, example.skeleton)))
            if (number + place) % 2 == 0:
                decoys = _decoys(labelled.candidates[0], plausible, candidates.definition)
                labelled = replace(labelled, candidates=labelled.candidates + decoys)
            queries.append(labelled)
    return ValidationSet(queries, reported, noise)


def library_query(measurement: Measurement, structure: Structure) -> Query:
    """A library spectrum as a query. Its precursor is calculated, as libraries often lack or round it."""
    precursor, ions = measurement.adduct.mz(structure.formula.mass), stated_ions(measurement.adduct)
    return Query(precursor, measurement.peaks, ions, precursor_peak=measurement.precursor_peak)


def labelled_query(
    measurement: Measurement, structure: Structure, candidates: TrainingCandidates
) -> LabelledQuery:
    """The compound itself comes first, then the databases' other structures of that mass."""
    query = library_query(measurement, structure)
    found = search_by_mass(candidates.databases, query.ions, query.precursor_mz, defaults.PPM)
    others = [ion for ion in found if not ion.candidate.structure.is_same_compound(structure)]
    answer = match_listed([Candidate(structure)], query.ions, query.precursor_mz, defaults.PPM)[0]
    return LabelledQuery(query, [answer, *others], structure)


def _decoys(
    answer: CandidateIon, plausible: set[int], definition: FingerprintDefinition
) -> list[CandidateIon]:
    decoys, own = [], answer.candidate.structure
    for smiles in decoy_isomers(own.smiles, _DECOYS, plausible):
        with suppress(ParseError):
            decoy = standardise(smiles, definition)[0]
            if decoy.formula_text == own.formula_text and not decoy.is_same_compound(own):
                decoys.append(replace(answer, candidate=Candidate(decoy)))
    return decoys


def _as_noise(query: Query, seed: str) -> Query:
    """The query with its peaks' heights at random m/z values."""
    shares = np.random.default_rng(stable_hash(seed)).uniform(0.15, 1, len(query.peaks))
    return replace(query, peaks=Peaks(np.sort(shares) * query.precursor_mz, query.peaks.intensity))
