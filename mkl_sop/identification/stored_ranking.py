"""A feature's table of candidates and terms as text, which the journal keeps until the study stage.

The query and its annotations are quick to make again, so they are not stored.
"""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import pairwise
from typing import Any

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.fingerprints import Fingerprint
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.lazy_structures import LazyStructure
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate, Rejection
from mkl_sop.identification.search import Search
from mkl_sop.ranking.evidence import Hypothesis, PeakFit
from mkl_sop.ranking.formulas import RankedFormula
from mkl_sop.ranking.ranker import Rankers, rankers_for
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import Hit
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.ions import CandidateIon, Ion
from mkl_sop.search.sources import Found
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

_ERROR_TYPE = "<f4"


def store(result: FeatureResult) -> str:
    ranking, found = result.ranking, result.found
    hypotheses = {hypothesis: place for place, hypothesis in enumerate(ranking.hypotheses)}
    ions = {ion: place for place, ion in enumerate(dict.fromkeys(own.ion for own in hypotheses))}
    term_names: dict[tuple[str, ...], int] = {}

    def scored(owner: Hit | RankedFormula) -> list[Any]:
        names = term_names.setdefault(tuple(owner.terms), len(term_names))
        return [hypotheses[owner.hypothesis], names, list(owner.terms.values()), owner.score]

    stored = {
        "is_ranked": result.query is not None,
        "widest_charge": max((abs(ion.adduct.charge) for ion in result.query.ions), default=1)
        if result.query
        else 1,
        "found": [
            found.why_empty,
            list(map(astuple, found.rejections)),
            list(map(astuple, found.warnings)),
            found.notices,
        ],
        "ions": [[str(ion.adduct), ion.own_charge, ion.log_odds, ion.only_inner_salts] for ion in ions],
        "hypotheses": [[str(own.formula), ions[own.ion], own.fit] for own in hypotheses],
        "hits": [[*scored(hit), *_candidate_cells(hit)] for hit in ranking.hits],
        "formulas": [
            [*scored(formula), formula.structures, formula.probability] for formula in ranking.formulas
        ],
        "term_names": list(term_names),
    }
    text = json.dumps(stored, separators=(",", ":")).encode()
    errors = np.array([own.peak_errors for own in hypotheses], _ERROR_TYPE).tobytes()
    packed = text + b"\n" + errors + _packed([hit.structure.fingerprint for hit in ranking.hits])
    return base64.b64encode(zlib.compress(packed, 1)).decode()


def restore(text: str, feature: Feature, search: Search, rankers: Rankers) -> FeatureResult:
    header, _, packed = zlib.decompress(base64.b64decode(text)).partition(b"\n")
    stored = json.loads(header)
    why_empty, rejections, warnings, notices = stored["found"]
    warnings = [FeatureWarning(WarningKind(kind), warning) for kind, warning in warnings]
    found = Found([], why_empty, [Rejection(*cells) for cells in rejections], warnings, notices)
    if not stored["is_ranked"]:
        return FeatureResult(feature, None, found)
    query, settings = search.query_of(feature), search.settings
    if stored["widest_charge"] == 1:
        query = query.singly_charged or query
    ions, shape = (
        [Ion(parse_adduct(adduct), *rest) for adduct, *rest in stored["ions"]],
        (len(stored["hypotheses"]), len(query.peaks)),
    )
    errors = np.frombuffer(packed, _ERROR_TYPE, math.prod(shape)).reshape(shape)
    hypotheses = [
        Hypothesis(query, parse_formula(formula), ions[ion], settings.fragment_ppm, PeakFit(fit, own))
        for (formula, ion, fit), own in zip(stored["hypotheses"], errors, strict=True)
    ]

    def terms(names: int, values: list[float]) -> dict[str, float]:
        return dict(zip(stored["term_names"][names], values, strict=True))

    hits, fingerprints = [], _unpacked(packed[errors.nbytes :], len(stored["hits"]))
    for (place, names, values, score, *cells), fingerprint in zip(stored["hits"], fingerprints, strict=True):
        (cosine, is_shortlisted, ppm_error, log_odds), labels, notations = cells
        hypothesis = hypotheses[place]
        candidate = Candidate(_structure(notations, hypothesis.formula, fingerprint), *labels)
        ion = CandidateIon(candidate, hypothesis.ion, ppm_error, log_odds)
        hits.append(Hit(ion, hypothesis, terms(names, values), score, cosine, is_shortlisted))
    formulas = [
        RankedFormula(hypotheses[place], structures, terms(names, values), score, probability)
        for place, names, values, score, structures, probability in stored["formulas"]
    ]
    ranking = Ranking.rated(hits, formulas, rankers_for(query, rankers, fast=settings.fast), query)
    return FeatureResult(
        feature, query, replace(found, candidates=[hit.candidate_ion for hit in hits]), ranking
    )


def _candidate_cells(hit: Hit) -> list[list[Any]]:
    ion, structure = hit.candidate_ion, hit.structure
    candidate = ion.candidate
    return [
        [hit.cosine, hit.is_shortlisted, ion.ppm_error, ion.log_odds],
        [candidate.id, candidate.name, candidate.altered, candidate.has_stereo, candidate.count],
        [structure.identity, structure.connectivity_hash]
        if isinstance(structure, LazyStructure)
        else [structure.smiles, structure.inchikey, structure.tautomer_key, structure.charge],
    ]


def _structure(notations: list[Any], formula: Formula, fingerprint: Fingerprint) -> Structure:
    if len(notations) == 2:
        return LazyStructure(notations[0], formula, fingerprint, notations[1])
    smiles, inchikey, tautomer_key, charge = notations
    return Structure(smiles, inchikey, tautomer_key, formula, charge, fingerprint)


def _packed(fingerprints: Sequence[Fingerprint]) -> bytes:
    """Their sizes, then all their codes, then all their counts."""
    sizes = np.array([len(own.bits) for own in fingerprints], np.uint32)
    parts = [sizes, *(own.bits for own in fingerprints), *(own.counts for own in fingerprints)]
    return np.concatenate(parts, dtype="<u4", casting="unsafe").tobytes()


def _unpacked(packed: bytes, count: int) -> list[Fingerprint]:
    numbers = np.frombuffer(packed, "<u4")
    bits, counts = numbers[count:].reshape(2, -1)
    bits, counts = bits.astype(np.uint32), counts.astype(np.uint8)
    ends = [0, *numbers[:count].cumsum().tolist()]
    return [Fingerprint(bits[start:end], counts[start:end]) for start, end in pairwise(ends)]
