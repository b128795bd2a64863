"""What the page shows of one feature, packed so that a browser unpacks it only when it is opened."""

import base64
import gzip
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rdkit import Chem, rdBase

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.substructures import Places, locate_substructures
from mkl_sop.chem.tautomers import Mol
from mkl_sop.report.drawing import Drawing, draw
from mkl_sop.report.links import link_to

_LISTED_SUBSTRUCTURES = 4


@dataclass(frozen=True)
class FeatureDetails:
    feature: dict[str, Any]
    hits: list[dict[str, Any]]
    formulas: list[dict[str, Any]]
    evidence: str | None
    """As JSON."""


@dataclass(frozen=True, eq=False)
class _Depicted:
    mol: Mol
    drawing: Drawing
    places: Places


def pack_details(definition: FingerprintDefinition | None, details: list[FeatureDetails]) -> list[str]:
    """Each feature's details as compressed JSON in base 64. Without a definition, nothing is marked."""
    texts = (json.dumps(_unpacked(detail, definition), separators=(",", ":")) for detail in details)
    return [base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode() for text in texts]


def _unpacked(detail: FeatureDetails, definition: FingerprintDefinition | None) -> dict[str, Any]:
    evidence = json.loads(detail.evidence) if detail.evidence else {"hits": {}}
    hits, first = [], None
    for place, row in enumerate(detail.hits):
        hit = (
            row
            | {"link": link_to(row["database_id"], row["inchikey"])}
            | evidence["hits"].get(row["smiles"], {})
        )
        effects = dict(zip(hit.pop("codes", ()), hit.pop("effects", ()), strict=True))
        hit.pop("substructures", None)
        if shown := _depict(row["smiles"], definition):
            hit |= {"shapes": shown.drawing.shapes, "atoms": shown.drawing.atoms, "bonds": _bonds(shown.mol)}
        if shown and shown.places and effects:
            hit["marks"] = _marks(shown, effects, ())
            if place == 0:
                first = shown, effects
            elif first:
                hit["only_here"] = _difference(shown, effects, first[1])
                hit["only_first"] = _difference(*first, effects)
        hits.append(hit)
    return evidence | {"feature": detail.feature, "hits": hits, "formulas": detail.formulas}


@lru_cache(maxsize=1024)
def _depict(smiles: str, definition: FingerprintDefinition | None) -> _Depicted | None:
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles)
    if not mol or not (drawing := draw(mol)):
        return None
    return _Depicted(mol, drawing, locate_substructures(mol, definition) if definition else {})


def _bonds(mol: Mol) -> list[list[int]]:
    pairs = zip(*Chem.GetAdjacencyMatrix(mol).nonzero(), strict=True)
    return [[int(atom), int(other)] for atom, other in pairs if atom < other]


def _marks(shown: _Depicted, effects: dict[int, float], left_out: Collection[int]) -> list[float]:
    """Each substructure's effect, shared out among its atoms."""
    marks = [0.0] * len(shown.drawing.atoms)
    for code, effect in effects.items():
        if code not in left_out:
            atoms = [atom for place in shown.places.get(code, ()) for atom in place]
            for atom in atoms:
                marks[atom] += effect / len(atoms)
    return [round(mark, 3) for mark in marks]


@lru_cache(maxsize=256)
def _part_as_smiles(shown: _Depicted, atoms: tuple[int, ...]) -> str:
    return str(Chem.MolFragmentToSmiles(shown.mol, atoms))


def _difference(shown: _Depicted, effects: dict[int, float], others: dict[int, float]) -> dict[str, Any]:
    """The substructures that the other candidate lacks."""
    own = sorted(effects.keys() - others.keys(), key=lambda code: (-abs(effects[code]), code))
    listed = [(effects[code], shown.places[code]) for code in own if shown.places.get(code)]
    return {
        "total": round(sum(effects[code] for code in own), 4),
        "marks": _marks(shown, effects, others),
        "strongest": [
            [_part_as_smiles(shown, places[0]), effect, sorted(set().union(*places))]
            for effect, places in listed[:_LISTED_SUBSTRUCTURES]
        ],
    }
