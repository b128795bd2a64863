"""The results as mzTab-M 2.0 (Hoffmann et al., Anal. Chem. 91, 2019).

The file has a summary row (SML) for each compound, a feature row (SMF) for each feature with a precursor, and
an evidence row (SME) for each candidate. Its conventions are:

- A summary has the main feature's first hit, credible or not, and any that tie with it. The hit's confidence
  is the best measure, and its Schymanski level the reliability.
- Each sample is an assay, and each group of samples a study variable. A compound's abundance is the sum of
  its features' areas. Without `--quant`, abundances are null.
- A candidate's id gets the prefix `candidate:`, and a formula or name without a structure `annotation:`.
- A feature of unknown ion has the charge 1. A raw scan is named by its native id.
"""

import math
import shutil
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.formula import parse_formula
from mkl_sop.report.database_links import link_to
from mkl_sop.report.mztab_metadata import (
    ANNOTATION_PREFIX,
    DATABASE_PREFIX,
    MEASURES,
    SpectrumFile,
    metadata,
    study_variables,
)
from mkl_sop.report.native_ids import run_formats, spectrum_ids
from mkl_sop.results.tables import ResultTables, by_feature, records
from mkl_sop.results.tsv import inert
from mkl_sop.support.files import writing

Row = dict[str, Any]
# Levels of Schymanski et al. (Environ. Sci. Technol. 48, 2014), for results that state none.
_TENTATIVE_CANDIDATE, _EXACT_MASS = 3, 5
_MOLECULE_COLUMNS = ["database_identifier", "chemical_formula", "smiles", "inchi", "chemical_name", "uri"]
_HEADERS = {"SML": "SMH", "SMF": "SFH", "SME": "SEH"}


def _columns(run: Row) -> dict[str, list[str]]:
    assays = [f"abundance_assay[{n + 1}]" for n in range(len(run.get("samples", ())) or 1)]
    variables = [
        f"abundance_{kind}study_variable[{n + 1}]"
        for kind in ("", "variation_")
        for n in range(len(study_variables(run)))
    ]
    return {
        "SML": [
            *("SML_ID", "SMF_ID_REFS", *_MOLECULE_COLUMNS, "theoretical_neutral_mass", "adduct_ions"),
            *("reliability", "best_id_confidence_measure", "best_id_confidence_value", *assays, *variables),
            "opt_global_feature_id",
        ],
        "SMF": [
            *("SMF_ID", "SME_ID_REFS", "SME_ID_REF_ambiguity_code", "adduct_ion", "isotopomer"),
            *("exp_mass_to_charge", "charge", "retention_time_in_seconds", "retention_time_in_seconds_start"),
            *("retention_time_in_seconds_end", *assays, "opt_global_feature_id"),
        ],
        "SME": [
            *("SME_ID", "evidence_input_id", *_MOLECULE_COLUMNS, "derivatized_form", "adduct_ion"),
            *("exp_mass_to_charge", "charge", "theoretical_mass_to_charge", "spectra_ref"),
            *("identification_method", "ms_level"),
            *(f"id_confidence_measure[{n + 1}]" for n in range(len(MEASURES))),
            "rank",
        ],
    }


@dataclass
class _Compound:
    """What a compound's summary row needs. It is kept until all the compound's features have been seen."""

    row: Row
    adducts: dict[int, str | None] = field(default_factory=dict)
    """Each feature's adduct, by its SMF_ID."""
    areas: list[Sequence[float | None]] = field(default_factory=list)
    identity: Row = field(default_factory=dict)


class MzTabExport:
    """Writes results.mztab. Its three tables grow side by side in temporary files, and are joined last."""

    def __init__(self, path: Path, work: ExitStack) -> None:
        self._path = path
        with writing(path):
            self._sections = {prefix: work.enter_context(_temporary_file(path.parent)) for prefix in _HEADERS}
        self._counts: Counter[str] = Counter()
        self._files: dict[str, SpectrumFile] = {}
        self._unfinished: dict[str, _Compound] = {}
        self._columns: dict[str, list[str]] = {}

    def add(self, part: ResultTables, new_compounds: pd.DataFrame) -> None:
        """Write the part's feature and evidence rows, and the summary of each compound that is now whole."""
        self._columns = _columns(part._run)
        self._unfinished |= {row["compound_id"]: _Compound(row) for row in records(new_compounds)}
        hits_of, areas_of = by_feature(part.identifications), by_feature(part.quantities)
        for feature in records(part.features):
            name = feature["feature_id"]
            self._counts["SMF"] += 1
            compound = self._unfinished[feature.get("compound_id", name)]
            # The format has no place for a feature without an m/z.
            if feature["precursor_mz"] is not None:
                areas = [area for row in areas_of[name] for area in row.values()]
                self._add_feature(feature, [hit | _molecule(hit) for hit in hits_of[name]], areas, compound)
            if len(compound.adducts) == compound.row["n_features"]:
                self._summarise(self._unfinished.pop(compound.row["compound_id"]), part._run)

    def finish(self, run: Row, suspects: pd.DataFrame, notices: list[str]) -> None:
        """Summarise the remaining compounds, and write the file: the metadata, then the three tables."""
        for compound in (compound for compound in self._unfinished.values() if compound.adducts):
            self._summarise(compound, run)
        with (
            writing(self._path),
            self._path.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
        ):
            file.writelines(f"MTD\t{key}\t{_cell(value)}\n" for key, value in metadata(run, self._files))
            for prefix, section in self._sections.items():
                file.write("\n" + "\t".join([_HEADERS[prefix], *self._columns[prefix]]) + "\n")
                section.seek(0)
                shutil.copyfileobj(section, file)

    def _add_feature(
        self, feature: Row, hits: list[Row], areas: list[float | None], compound: _Compound
    ) -> None:
        number, before = self._counts["SMF"], self._counts["SME"]
        file = self._files.setdefault(
            feature["source"], SpectrumFile(len(self._files) + 1, run_formats(feature))
        )
        adduct = hits[0]["adduct"] if hits else feature.get("ion") or None
        file.polarities.update(filter(None, [_polarity(adduct) if adduct else feature["polarity"]]))
        self._counts["SME"] += len(hits)
        references = range(before + 1, before + len(hits) + 1)
        for reference, hit in zip(references, hits, strict=True):
            self._write("SME", _evidence(reference, hit, feature, number, file.number))
        is_fragment = feature.get("relation") == "fragment" and not feature["ion"]
        adduct = None if is_fragment else adduct
        self._write("SMF", _feature(number, feature, adduct, references) | _assays(areas))
        compound.adducts[number] = adduct
        compound.areas += [areas] * bool(areas)
        if feature["feature_id"] == compound.row["compound_id"]:
            compound.identity = _identity(feature, [hit for hit in hits if hit["rank"] == 1], compound.row)

    def _summarise(self, compound: _Compound, run: Row) -> None:
        """Write the compound's summary row. Its abundance is the sum of its features' areas."""
        self._counts["SML"] += 1
        measured = (
            [area for area in areas if area is not None] for areas in zip(*compound.areas, strict=True)
        )
        totals = [math.fsum(areas) if areas else None for areas in measured]
        row = compound.identity | _assays(totals) | (_of_groups(totals, run) if totals else {})
        row |= {
            "SML_ID": self._counts["SML"],
            "SMF_ID_REFS": list(compound.adducts),
            "adduct_ions": list(dict.fromkeys(filter(None, compound.adducts.values()))),
            "opt_global_feature_id": compound.row["compound_id"],
        }
        self._write("SML", row)

    def _write(self, prefix: str, row: Row) -> None:
        with writing(self._path):
            cells = (_cell(row.get(name)) for name in self._columns[prefix])
            self._sections[prefix].write("\t".join([prefix, *cells]) + "\n")


def _temporary_file(folder: Path) -> IO[str]:
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="\n", dir=folder)


def _assays(areas: Iterable[float | None]) -> Row:
    return {f"abundance_assay[{number}]": area for number, area in enumerate(areas, 1)}


def _of_groups(totals: Sequence[float | None], run: Row) -> Row:
    """Return each study variable's mean abundance, and its coefficient of variation in percent."""
    row = {}
    for number, places in enumerate(study_variables(run).values(), 1):
        if known := [total for place in places if (total := totals[place]) is not None]:
            row[f"abundance_study_variable[{number}]"] = mean = statistics.fmean(known)
            if mean and len(known) > 1:
                row[f"abundance_variation_study_variable[{number}]"] = round(
                    100 * float(np.std(known, ddof=1)) / mean, 2
                )
    return row


def _polarity(adduct: str) -> str:
    return "positive" if adduct.endswith("+") else "negative"


def _molecule(hit: Row) -> Row:
    with rdBase.BlockLogs():
        inchi = Chem.MolToInchi(Chem.MolFromSmiles(hit["smiles"]) or Chem.Mol(), "-SNon")
    formula, link = parse_formula(hit["formula"]), link_to(hit["database_id"], hit["inchikey"])
    return {
        "database_identifier": f"{DATABASE_PREFIX}:{hit['database_id'] or hit['inchikey']}",
        "chemical_formula": str(formula),
        "inchi": inchi,
        "chemical_name": hit["name"],
        "uri": link and link[1],
        "theoretical_neutral_mass": round(formula.mass, 6),
    }


def _identity(feature: Row, tied: list[Row], compound: Row) -> Row:
    """Return the summary cells that identify a compound: its `tied` first hits or, without any, its formula.

    The best measure is the confidence where there is one, and otherwise the score.
    """
    level = (tied[0] if tied else feature).get("level") or (
        _TENTATIVE_CANDIDATE if tied and tied[0]["formula_fit"] else _EXACT_MASS
    )
    if not tied:
        formula = parse_formula(compound["formula"]) if compound["formula"] else None
        mass = round(formula.mass, 6) if formula else None
        # A formula or a name is valid only beside an identifier.
        label = compound["lipid_species"] if compound.get("lipid_species") else formula or compound["name"]
        return {
            "database_identifier": f"{ANNOTATION_PREFIX}:{label}" if label else None,
            "chemical_formula": formula,
            "chemical_name": compound["name"],
            "theoretical_neutral_mass": mass,
            "reliability": level,
        }
    measure = "score" if tied[0].get("confidence") is None else "confidence"
    return {
        name: [hit[name] for hit in tied] for name in (*_MOLECULE_COLUMNS, "theoretical_neutral_mass")
    } | {
        "reliability": level,
        "best_id_confidence_measure": MEASURES[measure],
        "best_id_confidence_value": tied[0][measure],
    }


def _feature(number: int, feature: Row, adduct: str | None, references: Sequence[int]) -> Row:
    heavier = feature.get("isotopologue")
    return {
        "SMF_ID": number,
        "SME_ID_REFS": list(references),
        "SME_ID_REF_ambiguity_code": 1 if len(references) > 1 else None,
        "adduct_ion": adduct,
        "isotopomer": f"[MS, MS:1002957, isotopomer MS peak, M{heavier:+d}]" if heavier else None,
        "exp_mass_to_charge": feature["stated_mz"] if heavier else feature["precursor_mz"],
        # A charge is mandatory, and has no sign.
        "charge": abs(parse_adduct(adduct).charge) if adduct else 1,
        "retention_time_in_seconds": feature["retention_time"],
        "opt_global_feature_id": feature["feature_id"],
    }


def _evidence(reference: int, hit: Row, feature: Row, number: int, run: int) -> Row:
    adduct = parse_adduct(hit["adduct"])
    spectra = spectrum_ids(feature) or [f"feature={number}"]
    measured, theoretical = feature["precursor_mz"], adduct.mz(hit["theoretical_neutral_mass"])
    if feature.get("isotopologue"):
        # The hit is scored from the monoisotopic mass, so its isotopologue has the same error.
        measured = feature["stated_mz"]
        theoretical = measured - theoretical * hit["ppm_error"] * 1e-6
    return hit | {
        "SME_ID": reference,
        "evidence_input_id": number,
        "adduct_ion": hit["adduct"],
        "exp_mass_to_charge": measured,
        "charge": abs(adduct.charge),
        "theoretical_mass_to_charge": round(theoretical, 6),
        "spectra_ref": [f"ms_run[{run}]:{spectrum}" for spectrum in spectra],
        "identification_method": "[MS, MS:1001083, ms-ms search, mkl-sop]",
        "ms_level": "[MS, MS:1000511, ms level, 2]",
        **{f"id_confidence_measure[{n}]": hit.get(name) for n, name in enumerate(MEASURES, 1)},
    }


def _cell(value: object) -> str:
    """Return the value as an mzTab cell. A | separates the members of a list, so one in a text becomes ¦."""
    if isinstance(value, list):
        return "|".join(map(_cell, value)) or "null"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="0")
    return "null" if value is None else inert(str(value)).replace("|", "¦") or "null"
