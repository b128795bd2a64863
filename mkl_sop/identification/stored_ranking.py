"""A feature's table of hypotheses as text, which a task store keeps until the study stage.

It is a header of JSON, and then the arrays that the header names. The query and its annotations are quick to
make again, so they are not stored.
"""

import base64
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.fingerprints import Fingerprint
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.chem.lazy_structures import LazyStructure
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate, Rejection
from mkl_sop.ranking.evidence import FormulaIon, PeakFit
from mkl_sop.ranking.hypotheses import HypothesisTable, Kind
from mkl_sop.results.feature_result import FeatureResult
from mkl_sop.search.ions import CandidateIon, Ion
from mkl_sop.search.query import Query
from mkl_sop.search.retrieval import Search
from mkl_sop.search.sources import Found
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind

Arrays = Mapping[str, np.ndarray]
_NOTATIONS = "smiles", "inchikey", "tautomer_key", "charge"


def store(result: FeatureResult) -> str:
    """Return a feature's table of hypotheses and its search's messages as compressed base64 text."""
    found, table = result.found, result.ranking.table
    header: dict[str, Any] = {
        "why_empty": found.why_empty,
        "rejections": list(map(asdict, found.rejections)),
        "warnings": list(map(asdict, found.warnings)),
        "notices": found.notices,
    }
    header["table"], arrays = _described(table) if table else (None, {})
    header["arrays"] = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    parts = (
        json.dumps(header, separators=(",", ":")).encode(),
        b"\n",
        *(array.tobytes() for array in arrays.values()),
    )
    return base64.b64encode(zlib.compress(b"".join(parts), 1)).decode()


def restore(text: str, feature: Feature, search: Search) -> tuple[Found, HypothesisTable | None]:
    """Return the search's result and the table from the text of `store`. An unranked feature has no table."""
    line, _, packed = zlib.decompress(base64.b64decode(text)).partition(b"\n")
    header, arrays, offset = json.loads(line), {}, 0
    for name, (dtype, shape) in header["arrays"].items():
        arrays[name] = np.frombuffer(packed, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += arrays[name].nbytes
    warnings = [FeatureWarning(WarningKind(own["kind"]), own["text"]) for own in header["warnings"]]
    rejections = [Rejection(**own) for own in header["rejections"]]
    found = Found([], header["why_empty"], rejections, warnings, header["notices"])
    if header["table"] is None:
        return found, None
    table = _table(header["table"], arrays, search.query_of(feature), search.settings.fragment_ppm)
    return replace(found, candidates=list(table.candidates)), table


def _described(table: HypothesisTable) -> tuple[dict[str, Any], Arrays]:
    ions = {ion: place for place, ion in enumerate(dict.fromkeys(own.ion for own in table.formula_ions))}
    structures = [own.candidate.structure for own in table.candidates]
    fingerprints = [structure.fingerprint for structure in structures]
    described = {
        "is_singly_charged": all(abs(ion.adduct.charge) == 1 for ion in table.query.ions),
        "ions": [vars(ion) | {"adduct": str(ion.adduct)} for ion in ions],
        "formulas": [str(own.formula) for own in table.formula_ions],
        "labels": [own.candidate.labels() for own in table.candidates],
        "notations": list(map(_notations, structures)),
        "terms": list(table.terms),
    }
    errors = np.array([own.peak_errors for own in table.formula_ions], np.float32)
    return described, {
        "kinds": table.kinds,
        "candidate_of": table.candidate_of,
        "formula_of": table.formula_of,
        "terms": np.array(list(table.terms.values())),
        "ion_of": np.array([ions[own.ion] for own in table.formula_ions], int),
        "fits": np.array([own.fit for own in table.formula_ions]),
        "peak_errors": errors.reshape(len(errors), len(table.query.peaks)),
        "ppm_errors": np.array([own.ppm_error for own in table.candidates]),
        "log_odds": np.array([own.log_odds for own in table.candidates]),
        "fingerprint_ends": np.cumsum([0, *(len(own.bits) for own in fingerprints)]),
        "bits": np.concatenate([np.empty(0, np.uint32), *(own.bits for own in fingerprints)]),
        "counts": np.concatenate([np.empty(0, np.uint8), *(own.counts for own in fingerprints)]),
    }


def _table(described: dict[str, Any], arrays: Arrays, query: Query, fragment_ppm: float) -> HypothesisTable:
    if described["is_singly_charged"]:
        query = query.singly_charged or query
    ions = [Ion(**own | {"adduct": parse_adduct(own["adduct"])}) for own in described["ions"]]
    fits = map(PeakFit, arrays["fits"].tolist(), arrays["peak_errors"])
    formula_ions = [
        FormulaIon(query, parse_formula(formula), ions[ion], fragment_ppm, fit)
        for formula, ion, fit in zip(described["formulas"], arrays["ion_of"].tolist(), fits, strict=True)
    ]
    candidates, formula_of = [], arrays["formula_of"][arrays["kinds"] == Kind.CANDIDATE]
    for place, (start, end) in enumerate(pairwise(arrays["fingerprint_ends"].tolist())):
        own, fingerprint = (
            formula_ions[formula_of[place]],
            Fingerprint(arrays["bits"][start:end], arrays["counts"][start:end]),
        )
        structure = _structure(described["notations"][place], own.formula, fingerprint)
        candidate = Candidate.with_labels(structure, described["labels"][place])
        errors = float(arrays["ppm_errors"][place]), float(arrays["log_odds"][place])
        candidates.append(CandidateIon(candidate, own.ion, *errors))
    places = arrays["kinds"], arrays["candidate_of"], arrays["formula_of"]
    terms = dict(zip(described["terms"], arrays["terms"], strict=True))
    return HypothesisTable(query, candidates, formula_ions, *places, terms)


def _notations(structure: Structure) -> dict[str, Any]:
    """Return the identifiers that restore a structure. A lazy one stays lazy, as its others are costly."""
    names = ("identity", "connectivity_hash") if isinstance(structure, LazyStructure) else _NOTATIONS
    return {name: getattr(structure, name) for name in names}


def _structure(notations: dict[str, Any], formula: Formula, fingerprint: Fingerprint) -> Structure:
    if "identity" in notations:
        return LazyStructure(notations["identity"], formula, fingerprint, notations["connectivity_hash"])
    return Structure(**notations, formula=formula, fingerprint=fingerprint)
