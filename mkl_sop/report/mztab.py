"""The results as mzTab-M 2.0 (Hoffmann et al., Anal. Chem. 91, 2019). Nothing is quantified."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np
from rdkit import Chem, rdBase

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.formula import parse_formula
from mkl_sop.report.links import link_to
from mkl_sop.report.methods_text import methods_paragraph
from mkl_sop.report.native_ids import run_formats, spectrum_ids
from mkl_sop.results.tables import ResultTables, by_feature, records
from mkl_sop.results.tsv import inert
from mkl_sop.support.files import write_text

Row = dict[str, Any]
_PREFIX = "candidate"
_POLARITIES = {
    "positive": "[MS, MS:1000130, positive scan, ]",
    "negative": "[MS, MS:1000129, negative scan, ]",
}
_MEASURES = {
    "score": "[, , mkl-sop score, ]",
    "kernel_score": "[, , mkl-sop kernel score, ]",
    "confidence": "[, , mkl-sop confidence, ]",
    "confidence_close": "[, , mkl-sop confidence in this structure or a close isomer, ]",
}
_NO_ABUNDANCE = "[, , not quantified, ]"
# Levels of Schymanski et al. (Environ. Sci. Technol. 48, 2014), for results that state none.
_TENTATIVE_CANDIDATE, _EXACT_MASS = 3, 5
_MOLECULE_COLUMNS = ["database_identifier", "chemical_formula", "smiles", "inchi", "chemical_name", "uri"]
_SECTIONS = (
    (
        "SMH",
        "SML",
        f"SML_ID SMF_ID_REFS {' '.join(_MOLECULE_COLUMNS)} theoretical_neutral_mass adduct_ions reliability "
        "best_id_confidence_measure best_id_confidence_value ASSAYS abundance_study_variable[1] "
        "abundance_variation_study_variable[1] opt_global_feature_id",
    ),
    (
        "SFH",
        "SMF",
        "SMF_ID SME_ID_REFS SME_ID_REF_ambiguity_code adduct_ion isotopomer exp_mass_to_charge charge "
        "retention_time_in_seconds retention_time_in_seconds_start retention_time_in_seconds_end ASSAYS "
        "opt_global_feature_id",
    ),
    (
        "SEH",
        "SME",
        f"SME_ID evidence_input_id {' '.join(_MOLECULE_COLUMNS)} derivatized_form adduct_ion "
        "exp_mass_to_charge charge theoretical_mass_to_charge spectra_ref identification_method ms_level "
        f"{' '.join(f'id_confidence_measure[{n + 1}]' for n in range(len(_MEASURES)))} rank",
    ),
)


def write_mztab(results: ResultTables, path: Path) -> None:
    features = records(results.features)
    hits_of = by_feature(results.identifications)
    polarities: dict[str, set[str]] = {feature["source"]: set() for feature in features} or {"": set()}
    formats = {feature["source"]: run_formats(feature) for feature in reversed(features)}
    run_of = {source: number for number, source in enumerate(polarities, 1)}
    assays = " ".join(f"abundance_assay[{number}]" for number in run_of.values())
    molecules, measured, evidence = [], [], list[Row]()
    for number, feature in enumerate(features, 1):
        hits = [hit | _molecule(hit) for hit in hits_of[feature["feature_id"]]]
        signs = [_polarity(hit["adduct"]) for hit in hits[:1]] or [feature["polarity"]]
        polarities[feature["source"]] |= set(filter(None, signs))
        references = range(len(evidence) + 1, len(evidence) + len(hits) + 1)
        for reference, hit in zip(references, hits, strict=True):
            evidence.append(_evidence(reference, hit, feature, number, run_of[feature["source"]]))
        # The format has no place for a feature without an m/z.
        if feature["precursor_mz"] is not None:
            measured.append(_feature(number, feature, hits, references))
            molecules.append(_summary(number, feature, [hit for hit in hits if hit["rank"] == 1]))
    lines = [f"MTD\t{key}\t{_cell(value)}" for key, value in _metadata(results._run, polarities, formats)]
    for (header, prefix, columns), rows in zip(_SECTIONS, (molecules, measured, evidence), strict=True):
        if rows or header == "SMH":
            names = columns.replace("ASSAYS", assays).split()
            lines += ["", "\t".join([header, *names])]
            lines += ["\t".join([prefix, *(_cell(row.get(name)) for name in names)]) for row in rows]
    write_text(path, "\n".join(lines) + "\n")


def _metadata(
    run: Row, polarities: dict[str, set[str]], formats: dict[str, dict[str, str]]
) -> Iterator[tuple[str, object]]:
    """In the order that the specification demands."""
    yield "mzTab-version", "2.0.0-M"
    yield "mzTab-ID", "mkl-sop-results"
    yield "description", methods_paragraph(run)
    yield "software[1]", f"[MS, MS:1000799, custom unreleased software tool, mkl-sop {run['version']}]"
    stated = ((name, value) for name, value in run["settings"].items() if value is not None)
    yield from (
        (f"software[1]-setting[{n}]", f"{name} = {value}") for n, (name, value) in enumerate(stated, 1)
    )
    yield "quantification_method", _NO_ABUNDANCE
    for number, (source, known) in enumerate(polarities.items(), 1):
        yield f"ms_run[{number}]-location", _address(source)
        yield from ((f"ms_run[{number}]-{key}", term) for key, term in formats.get(source, {}).items())
        for place, polarity in enumerate((name for name in _POLARITIES if name in known or not known), 1):
            yield f"ms_run[{number}]-scan_polarity[{place}]", _POLARITIES[polarity]
    for number, source in enumerate(polarities, 1):
        yield f"assay[{number}]", PurePath(source).name or "spectra"
        yield f"assay[{number}]-ms_run_ref", f"ms_run[{number}]"
    yield "study_variable[1]", "undefined"
    yield "study_variable[1]-assay_refs", [f"assay[{number}]" for number in range(1, len(polarities) + 1)]
    yield "study_variable[1]-description", "all spectra"
    yield "cv[1]-label", "MS"
    yield "cv[1]-full_name", "PSI-MS controlled vocabulary"
    yield "cv[1]-version", "4.1.258"
    yield "cv[1]-uri", "http://purl.obolibrary.org/obo/ms.obo"
    yield "database[1]", "[, , candidate structures, ]"
    yield "database[1]-prefix", _PREFIX
    yield "database[1]-version", "Unknown"
    yield "database[1]-uri", "urn:mkl-sop:" + quote(",".join(run["candidates"]), safe=",", errors="replace")
    yield "small_molecule-quantification_unit", _NO_ABUNDANCE
    yield "small_molecule_feature-quantification_unit", _NO_ABUNDANCE
    yield (
        "small_molecule-identification_reliability",
        "[MS, MS:1002955, hr-ms compound identification confidence level, ]",
    )
    yield from ((f"id_confidence_measure[{n}]", measure) for n, measure in enumerate(_MEASURES.values(), 1))


def _address(source: str) -> str | None:
    """A relative path stays one: where the run was started is not on record."""
    path = Path(source)
    return None if not source else path.as_uri() if path.is_absolute() else f"file:{quote(path.as_posix())}"


def _polarity(adduct: str) -> str:
    return "positive" if adduct.endswith("+") else "negative"


def _molecule(hit: Row) -> Row:
    with rdBase.BlockLogs():
        inchi = Chem.MolToInchi(Chem.MolFromSmiles(hit["smiles"]) or Chem.Mol(), "-SNon")
    formula, link = parse_formula(hit["formula"]), link_to(hit["database_id"], hit["inchikey"])
    return {
        "database_identifier": f"{_PREFIX}:{hit['database_id'] or hit['inchikey']}",
        "chemical_formula": str(formula),
        "inchi": inchi,
        "chemical_name": hit["name"],
        "uri": link and link[1],
        "theoretical_neutral_mass": round(formula.mass, 6),
    }


def _summary(number: int, feature: Row, tied: list[Row]) -> Row:
    return {
        name: [hit[name] for hit in tied] for name in (*_MOLECULE_COLUMNS, "theoretical_neutral_mass")
    } | {
        "SML_ID": number,
        "SMF_ID_REFS": number,
        "adduct_ions": tied and tied[0]["adduct"],
        "reliability": feature.get("level")
        or (_TENTATIVE_CANDIDATE if tied and tied[0]["formula_fit"] else _EXACT_MASS),
        "best_id_confidence_measure": tied and _MEASURES["score"],
        "best_id_confidence_value": tied and tied[0]["score"],
        "opt_global_feature_id": feature["feature_id"],
    }


def _feature(number: int, feature: Row, hits: list[Row], references: Iterable[int]) -> Row:
    return {
        "SMF_ID": number,
        "SME_ID_REFS": list(references),
        "SME_ID_REF_ambiguity_code": 1 if len(hits) > 1 else None,
        "adduct_ion": hits and hits[0]["adduct"],
        "exp_mass_to_charge": feature["precursor_mz"],
        # A charge is mandatory, and has no sign.
        "charge": abs(parse_adduct(hits[0]["adduct"]).charge) if hits else 1,
        "retention_time_in_seconds": feature["retention_time"],
        "opt_global_feature_id": feature["feature_id"],
    }


def _evidence(reference: int, hit: Row, feature: Row, number: int, run: int) -> Row:
    adduct = parse_adduct(hit["adduct"])
    spectra = spectrum_ids(feature) or [f"feature={number}"]
    return hit | {
        "SME_ID": reference,
        "evidence_input_id": number,
        "adduct_ion": hit["adduct"],
        "exp_mass_to_charge": feature["precursor_mz"],
        "charge": abs(adduct.charge),
        "theoretical_mass_to_charge": round(adduct.mz(hit["theoretical_neutral_mass"]), 6),
        "spectra_ref": [f"ms_run[{run}]:{spectrum}" for spectrum in spectra],
        "identification_method": "[, , mkl-sop, ]",
        "ms_level": "[MS, MS:1000511, ms level, 2]",
        **{f"id_confidence_measure[{n}]": hit.get(name) for n, name in enumerate(_MEASURES, 1)},
    }


def _cell(value: object) -> str:
    """A bar separates the members of a list, so a user's bar becomes a broken one."""
    if isinstance(value, list):
        return "|".join(map(_cell, value)) or "null"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="0")
    return "null" if value is None else inert(str(value)).replace("|", "¦") or "null"
