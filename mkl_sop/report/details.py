"""What report.html shows of one feature, packed so that a browser unpacks it only when it is opened.

The marks on a drawn candidate show which atoms raise or lower its kernel score. A substructure b has the
effect a × ψ_b (h_b − sψ_b / 2), which is shared among its atoms. Here a is the kernel score's weight, ψ the
candidate's fingerprint vector, h the predicted one, and s the first hit's kernel score. The effect is
positive where having b brings the candidate nearer to the prediction, and the sums of two candidates' effects
differ as their weighted kernel scores do. With a Tanimoto, MinMax or Gaussian kernel, the effect is what the
score loses without b. The effects are computed during ranking and stored in the evidence.
"""

import base64
import gzip
import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from rdkit import Chem, rdBase

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.substructures import Places, in_surroundings, locate_substructures
from mkl_sop.chem.tautomers import Mol
from mkl_sop.report.database_links import link_to
from mkl_sop.report.drawing import Drawing, draw

_LISTED_SUBSTRUCTURES = 3


@dataclass(frozen=True)
class FeatureDetails:
    """One feature's rows of the result tables, with its stored evidence."""

    feature: dict[str, Any]
    hits: list[dict[str, Any]]
    formulas: list[dict[str, Any]]
    analogues: list[dict[str, Any]]
    evidence: str | None
    """Its line of evidence.jsonl.gz, if it has one."""


@dataclass(frozen=True, eq=False)
class _Depicted:
    mol: Mol
    drawing: Drawing
    places: Places


_Explained: TypeAlias = tuple[_Depicted, dict[int, float]]
"""A drawn candidate, with the effect of each substructure on its score, by the substructure's code."""


def pack_details(definition: FingerprintDefinition | None, details: list[FeatureDetails]) -> list[str | None]:
    """Return each feature's details with its candidates drawn, packed for the page.

    A feature without a spectrum gets `None`. Without a fingerprint `definition`, no substructures are marked.
    """
    return [packed(_unpacked(own, definition)) if own.feature["n_spectra"] else None for own in details]


def packed(value: Any) -> str:
    """Return the value as gzipped JSON in base 64, which the page's script unpacks."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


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
        if shown := _depict(row["smiles"], definition if effects else None):
            hit |= {"shapes": shown.drawing.shapes, "atoms": shown.drawing.atoms, "bonds": _bonds(shown.mol)}
        if shown and shown.places and effects:
            hit["marks"] = _marks(shown, effects)
            if place == 0:
                first = shown, effects
            elif first:
                hit["only_first"], hit["only_here"] = _differences(first, (shown, effects))
        hits.append(hit)
    return evidence | {
        "feature": detail.feature,
        "hits": hits,
        "formulas": detail.formulas,
        "analogues": detail.analogues,
    }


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


def _marks(shown: _Depicted, effects: dict[int, float]) -> list[float]:
    """Return a mark for each atom: the sum of its equal shares in the effects of its substructures."""
    marks = [0.0] * len(shown.drawing.atoms)
    for code, effect in effects.items():
        atoms = [atom for place in shown.places.get(code, ()) for atom in place]
        for atom in atoms:
            marks[atom] += effect / len(atoms)
    return [round(mark, 3) for mark in marks]


@lru_cache(maxsize=1024)
def _label(shown: _Depicted, code: int) -> str:
    return in_surroundings(shown.mol, shown.places[code][0])


def _differences(first: _Explained, second: _Explained) -> list[dict[str, Any]]:
    """Return, for each of two candidates, the substructures that the other lacks.

    Each side has their `total` effect, and the `strongest` as [SMILES, effect, atoms].
    """
    sides, strongest = list[dict[str, Any]](), []
    for (shown, effects), (_, others) in ((first, second), (second, first)):
        codes = sorted(effects.keys() - others.keys(), key=lambda code: (-abs(effects[code]), code))
        sides.append({"total": round(sum(map(effects.__getitem__, codes)), 4)})
        by_label: dict[str, list[Any]] = {}
        for code in list(filter(shown.places.get, codes))[: _LISTED_SUBSTRUCTURES + 1]:
            atoms = sorted(set().union(*shown.places[code]))
            by_label.setdefault(_label(shown, code), [effects[code], atoms])
        strongest.append(by_label)
    # Two substructures can differ in what their SMILES do not show.
    for side, own, other in zip(sides, strongest, strongest[::-1], strict=True):
        side["strongest"] = [[label, *own[label]] for label in own if label not in other][
            :_LISTED_SUBSTRUCTURES
        ]
    return sides
