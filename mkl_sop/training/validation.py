"""The validation set: held-out compounds, whose unmerged spectra are ranked against the databases.

A fifth of the library's skeletons, at most 1,500, are held out. Only those that the validation network has
not seen are taken. For each polarity they give these queries:

- Up to two unmerged spectra of each compound are ranked against the databases' structures of their mass.
  Every other list also gets up to 24 decoy isomers, so that the weights suit large databases too. A decoy is
  made by moving a substituent, or by swapping the ends of two bonds.
- Further spectra, of each kind of ion, are ranked with their adduct withheld.
- Every eighth compound also gives a spectrum of random peaks, for which no formula is right.

A compound with a relative among the fitted ones, at a Tanimoto similarity of 0.5 or more, counts half. So the
weights suit compounds far from the library.

The first kind of query selects the ridge (`selection`). The first two fit the weights of the score, and all
three those of the unlisted hypotheses (`tuning`). For those, each list is used whole, without its answer, and
without any candidate of the answer's formula.

The held-out accuracy counts the first spectrum of each compound that has other candidates in the databases,
without its decoys. With fewer than 10 such compounds, the defaults stand. The confidence needs 100 of them,
which takes a library of at least 500. Otherwise it stays empty.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from mkl_sop.chem.decoys import decoy_isomers, neighbourhoods
from mkl_sop.chem.fingerprints import FingerprintDefinition, tanimoto
from mkl_sop.chem.structures import Structure, standardise
from mkl_sop.databases.candidates import Candidate
from mkl_sop.libraries.library import Example
from mkl_sop.search.ions import IonOdds
from mkl_sop.search.query import Query
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.errors import ParseError
from mkl_sop.support.parallel import batches, map_tasks
from mkl_sop.training.candidate_sets import TrainingCandidates
from mkl_sop.training.ion_model import draw_ion_samples
from mkl_sop.training.queries import LabelledQuery, labelled_query

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 1500
_DECOYS = 24
_NOISE_EVERY = 8
_COMPOUNDS_PER_TASK = 25
_MOST_PER_ION = 500
# A compound with a relative among the fitted ones flatters the kernel score, so it counts less in each fit.
_RELATIVE_TANIMOTO, _COUNT_WITH_RELATIVE = 0.5, 0.5


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """One polarity's held-out queries. In each, the answer is the first candidate and any decoys are last."""

    queries: list[LabelledQuery]
    reported: dict[int, int]
    """The queries that the held-out accuracy counts, by place, each with its number of real candidates.

    There is one for each compound that has other candidates in the databases.
    """
    unknown_adducts: list[LabelledQuery]
    """Spectra of each kind of ion, with the adduct withheld."""
    noise: list[LabelledQuery]
    """Spectra of random peaks, for which no hit is right."""


def held_out_skeletons(examples: Sequence[Example], seen: Collection[int] = ()) -> set[str]:
    """Return the skeletons to validate on. They are the same for both polarities, which share the network.

    `seen` are the hashes of the skeletons that the network has learned from. None of those is taken.
    """
    skeletons = sorted({example.skeleton for example in examples}, key=stable_hash)
    unseen = [skeleton for skeleton in skeletons if stable_hash(skeleton) not in seen]
    return set(unseen[: min(MOST_HELD_OUT, int(HELD_OUT_SHARE * len(skeletons)))])


def build_validation_set(
    held_out: Sequence[Example], fitted: Sequence[Example], candidates: TrainingCandidates, ion_odds: IonOdds
) -> ValidationSet:
    """Return the queries of one polarity's held-out examples, with their candidates, decoys and counts.

    The `fitted` examples show which compounds have a relative, and which atom neighbourhoods a decoy may
    have.
    """
    plausible = set().union(*(neighbourhoods(example.structure.smiles) for example in fitted))
    known = [example.structure.fingerprint for example in fitted]
    count_of = {
        example: _COUNT_WITH_RELATIVE
        if tanimoto(example.structure.fingerprint, known).max() >= _RELATIVE_TANIMOTO
        else 1.0
        for example in held_out
    }
    decoy_task = partial(_decoys_of_each, plausible, candidates.definition)
    tasks = batches((example.structure for example in held_out), _COMPOUNDS_PER_TASK)
    decoys_of_each = chain.from_iterable(map_tasks(decoy_task, tasks, candidates.jobs))
    queries, reported, noise = list[LabelledQuery](), {}, []
    for number, (example, decoys) in enumerate(zip(held_out, decoys_of_each, strict=True)):
        for place, measurement in enumerate(example.samples):
            labelled = labelled_query(measurement, example.structure, candidates.databases)
            if place == 0 and len(labelled.candidates) > 1:
                reported[len(queries)] = len(labelled.candidates)
            if place == 0 and number % _NOISE_EVERY == 0:
                noise.append(replace(labelled, query=_as_noise(labelled.query, example.skeleton)))
            if (number + place) % 2 == 0:
                as_ions = [replace(labelled.candidates[0], candidate=Candidate(decoy)) for decoy in decoys]
                labelled = replace(labelled, candidates=labelled.candidates + as_ions)
            queries.append(replace(labelled, count=count_of[example]))
    unknown_adducts = [
        replace(
            labelled_query(sample.measurement, sample.example.structure, candidates.databases, ion_odds),
            count=sample.count * count_of[sample.example],
        )
        for sample in draw_ion_samples(held_out, ion_odds, _MOST_PER_ION)
    ]
    return ValidationSet(queries, reported, unknown_adducts, noise)


def _decoys_of_each(
    plausible: set[int], definition: FingerprintDefinition, structures: list[Structure]
) -> list[list[Structure]]:
    return [_decoys(structure, plausible, definition) for structure in structures]


def _decoys(own: Structure, plausible: set[int], definition: FingerprintDefinition) -> list[Structure]:
    decoys = []
    for smiles in decoy_isomers(own.smiles, _DECOYS, plausible):
        with suppress(ParseError):
            decoy = standardise(smiles, definition)[0]
            if decoy.formula_text == own.formula_text and not decoy.is_same_compound(own):
                decoys.append(decoy)
    return decoys


def _as_noise(query: Query, seed: str) -> Query:
    """Return the query with its peaks' heights at random m/z values."""
    shares = np.random.default_rng(stable_hash(seed)).uniform(0.15, 1, len(query.peaks))
    measured = Peaks(np.sort(shares) * query.precursor_mz, query.peaks.intensity)
    return replace(query, spectrum=replace(query.spectrum, fragments=measured))
