"""The work of `inspect`: what is read from a file, before any merging or cleaning."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import tee
from pathlib import Path
from typing import Any

from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.databases.build import structure_rows
from mkl_sop.databases.candidates import Rejection, to_candidates
from mkl_sop.databases.store import is_database_file
from mkl_sop.io.catalogue import locate
from mkl_sop.io.sources import find_sources
from mkl_sop.io.spectra.features import name_features
from mkl_sop.io.spectra.formats import spectrum_reader
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from
from mkl_sop.io.structures.formats import read_structures
from mkl_sop.io.tables.quantities import read_quantities
from mkl_sop.support.errors import InputError, place
from mkl_sop.support.monitor import Monitor, SilentMonitor

Item = dict[str, Any]


def inspect_file(
    path: Path, metadata: MetadataDefaults, rt_tolerance: float, with_peaks: bool, monitor: Monitor
) -> tuple[str, Iterator[Item]]:
    """Return what the file holds, "spectra", "areas" or "structures", and a dict for each spectrum or row.

    The dicts are made lazily. Problems, such as a missing precursor, become notices as they are read.
    """
    path = locate(path)
    if not is_database_file(path):
        for source in find_sources(path):
            with suppress(InputError):
                if spectrum_reader(source):
                    return "spectra", _spectra(path, metadata, rt_tolerance, with_peaks, monitor)
        if _is_table_of_areas(path):
            return "areas", _areas(path, monitor)
    return "structures", _structures(path, monitor)


def _is_table_of_areas(path: Path) -> bool:
    """Return whether it has masses and times. With structures too, it is taken as a table of structures."""
    with suppress(InputError):
        next(read_structures(path, SilentMonitor()), None)
        return False
    with suppress(InputError):
        return bool(read_quantities(path, SilentMonitor()).samples)
    return False


def _areas(path: Path, monitor: Monitor) -> Iterator[Item]:
    table = read_quantities(path, monitor)
    names = [sample.name for sample in table.samples]
    for row in table.rows:
        areas = [None if math.isnan(area) else area for area in row.areas.tolist()]
        yield {
            "id": row.id,
            "mz": row.mz,
            "retention_time": row.retention_time,
            "samples": names,
            "areas": areas,
        }


def _spectra(
    path: Path, metadata: MetadataDefaults, rt_tolerance: float, with_peaks: bool, monitor: Monitor
) -> Iterator[Item]:
    for block in name_features(blocks_from(path, metadata, monitor), rt_tolerance, monitor):
        spectrum = block.spectrum
        if block.ms_level != 2:
            continue
        subject = f"{place(spectrum.source or path, spectrum.line)}: feature {spectrum.feature_id}"
        if not len(spectrum.mz):
            monitor.notice(f"{subject} has a spectrum with no peaks.", kind="empty spectra")
            continue
        if spectrum.precursor_mz is None:
            monitor.notice(f"{subject} has no precursor m/z (--precursor-mz gives one).", kind="precursors")
        if spectrum.polarity is None:
            text = "has no known polarity, so positive and negative are tried (--ion-mode sets it)"
            monitor.notice(f"{subject} {text}.", kind="unknown polarities")
        item = {name: getattr(spectrum, name) for name in _SPECTRUM_FIELDS} | {"n_peaks": len(spectrum.mz)}
        if with_peaks:
            item["peaks"] = list(zip(spectrum.mz.tolist(), spectrum.intensity.tolist(), strict=True))
        yield item


_SPECTRUM_FIELDS = ("id", "feature_id", "precursor_mz", "retention_time", "adduct", "adduct_raw", "polarity")


def _structures(path: Path, monitor: Monitor) -> Iterator[Item]:
    definition = FingerprintDefinition()
    rows, again = tee(structure_rows([path], definition, monitor))
    for row, outcome in zip(rows, to_candidates(again, definition, None), strict=True):
        item: Item = {"id": row.id or None, "name": row.name or None}
        if isinstance(outcome, Rejection):
            monitor.notice(f"{place(row.source, row.line)}: {outcome.reason}.", kind="rejected rows")
            yield item | {"smiles": None, "inchikey": None, "status": "rejected", "reason": outcome.reason}
        else:
            structure = outcome.structure
            yield item | {
                "smiles": structure.smiles,
                "inchikey": structure.inchikey,
                "status": "ok",
                "reason": None,
            }
