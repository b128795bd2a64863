"""How closely predicted spectra resemble the measured ones of benchmark folders.

python benchmarks/predicted_spectra.py MODEL DATABASE FOLDER...

MODEL is the benchmark.model of a `benchmark` on these folders, which has not seen their structures.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mkl_sop.chem.adducts import Adduct
from mkl_sop.databases.candidates import Candidate
from mkl_sop.databases.sets import DatabaseSet, open_databases
from mkl_sop.evaluation.folders import BenchmarkFolder
from mkl_sop.evaluation.queries import queries_from_folder
from mkl_sop.libraries.predicted import predicted_spectra
from mkl_sop.libraries.similarity import entropy_similarity, weighted
from mkl_sop.model.model import Model, read_model
from mkl_sop.network.network import Network
from mkl_sop.ranking.ranker import ion_odds_of
from mkl_sop.search.retrieval import Search
from mkl_sop.search.settings import SearchSettings
from mkl_sop.search.sources import DatabaseSource
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import stable_hash
from mkl_sop.support.monitor import SilentMonitor

SETTINGS, MONITOR = SearchSettings(), SilentMonitor()


def similarity(measured: Peaks, network: Network, candidate: Candidate, adduct: Adduct) -> float:
    (spectrum,) = predicted_spectra(network, [(candidate, adduct)])
    first, second = weighted(measured), weighted(Peaks(spectrum.mz, spectrum.intensity))
    return entropy_similarity(first.mz, first.intensity, second.mz, second.intensity, 0.0)[0]


def similarities(model: Model, databases: DatabaseSet, path: Path) -> Iterator[tuple[float, float]]:
    """Each spectrum's similarity to its answer's prediction, and to an arbitrary isomer's if there is one."""
    assert model._network is not None
    folder = BenchmarkFolder.read(path, model._definition, SETTINGS.rt_tolerance, MONITOR)
    search = Search(ion_odds_of(model._rankers), [DatabaseSource(databases)], SETTINGS)
    for asked in queries_from_folder(folder, search, MONITOR, 1, known_adduct=True):
        query, answer = asked.labelled.query, asked.labelled.answer
        adduct = next((ion.adduct for ion in query.ions if ion.fits(answer)), None)
        if adduct is None or not len(query.peaks):
            continue
        isomers = [
            ion.candidate
            for ion in asked.labelled.candidates
            if ion.candidate.structure.formula == answer.formula
            and not ion.candidate.structure.is_same_compound(answer)
        ]
        isomer = min(isomers, key=lambda one: stable_hash(one.structure.block), default=None)
        yield (
            similarity(query.peaks, model._network, Candidate(answer), adduct),
            similarity(query.peaks, model._network, isomer, adduct) if isomer else np.nan,
        )


def main(model_path: Path, database: Path, *folders: Path) -> None:
    model = read_model(model_path)
    databases = open_databases([database], model._definition, MONITOR, 1)
    for folder in folders:
        rows = pd.DataFrame(similarities(model, databases, folder), columns=["answer", "isomer"])
        pairs = rows.dropna()
        print(
            f"{folder.name}: median entropy similarity {rows.answer.median():.2f} for {len(rows)} spectra; "
            f"for the {len(pairs)} with an isomer, {pairs.answer.median():.2f} "
            f"against the isomer's {pairs.isomer.median():.2f}"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
