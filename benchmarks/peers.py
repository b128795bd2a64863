"""The other tools' side of speed.py. It runs in an environment with matchms, ms_entropy and scikit-learn."""

import csv
import gzip
import json
import sys
import time
from pathlib import Path

import numpy as np

PPM, FRAGMENT_DA = 10, 0.01


def rdkit_fingerprints(folder: str) -> dict:
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdFingerprintGenerator

    rdBase.DisableLog("rdApp.*")
    morgan, count = rdFingerprintGenerator.GetMorganGenerator(radius=2), 0
    for path in Path(folder).iterdir():
        with gzip.open(path, "rt", newline="") as lines:
            for row in csv.DictReader(lines):
                if mol := Chem.MolFromSmiles(row["SMILES"]):
                    count += bool(morgan.GetSparseCountFingerprint(mol).GetLength())
    return {"molecules": count}


def cosine_search(queries: str, library: str) -> dict:
    from matchms.similarity import CosineGreedy

    asked, known = _as_matchms(queries), sorted(_as_matchms(library), key=lambda one: one.get("precursor_mz"))
    precursors, cosine = np.array([one.get("precursor_mz") for one in known]), CosineGreedy(FRAGMENT_DA)
    cosine.pair(asked[0], asked[0])
    started, pairs = time.perf_counter(), 0
    for query in asked:
        first, last = precursors.searchsorted(query.get("precursor_mz") * (1 + np.array([-PPM, PPM]) * 1e-6))
        pairs += len(sorted(float(cosine.pair(one, query)["score"]) for one in known[first:last]))
    return {"seconds": time.perf_counter() - started, "pairs": pairs}


def flash_search(queries: str, library: str) -> dict:
    from ms_entropy import FlashEntropySearch

    asked, index = _spectra(queries), FlashEntropySearch()
    index.build_index([{"precursor_mz": mz, "peaks": peaks} for mz, peaks in _spectra(library)])
    started = time.perf_counter()
    for mz, peaks in asked:
        index.search(mz, peaks, mz * PPM * 1e-6, FRAGMENT_DA, method="identity")["identity_search"].argmax()
    return {"seconds": time.perf_counter() - started}


def cosine_pairs(queries: str) -> dict:
    from matchms.similarity import CosineGreedy

    spectra, cosine = _as_matchms(queries), CosineGreedy(FRAGMENT_DA)
    cosine.pair(spectra[0], spectra[0])
    started = time.perf_counter()
    cosine.matrix(spectra, spectra, is_symmetric=True, progress_bar=False)
    return {"seconds": time.perf_counter() - started}


def modified_cosines(queries: str, out: str) -> dict:
    """All pairs, with the roots of the intensities, as GNPS takes them."""
    from matchms.similarity import ModifiedCosineGreedy

    spectra, cosine = _as_matchms(queries), ModifiedCosineGreedy(FRAGMENT_DA, intensity_power=0.5)
    np.save(out, cosine.matrix(spectra, spectra, is_symmetric=True, progress_bar=False))
    return {"spectra": len(spectra)}


def kernel_ridge(problem: str) -> dict:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import GridSearchCV

    with np.load(problem) as arrays:
        kernel, outputs, ridges = arrays["kernel"], arrays["outputs"], arrays["ridges"]
    started = time.perf_counter()
    search = GridSearchCV(
        KernelRidge(kernel="precomputed"), {"alpha": ridges}, scoring="neg_mean_squared_error"
    )
    search.fit(kernel, outputs)
    return {"seconds": time.perf_counter() - started, "ridge": search.best_params_["alpha"]}


def _spectra(path: str) -> list[tuple[float, np.ndarray]]:
    """Those of an MGF that have a precursor and peaks."""
    found = []
    for block in Path(path).read_text().split("END IONS"):
        lines = block.splitlines()
        precursor = next((float(line[8:].split()[0]) for line in lines if line.startswith("PEPMASS=")), None)
        peaks = np.array(sorted(tuple(map(float, line.split())) for line in lines if line[:1].isdigit()))
        if precursor and len(peaks):
            found.append((precursor, peaks))
    return found


def _as_matchms(path: str) -> list:
    from matchms import Spectrum

    return [
        Spectrum(*np.ascontiguousarray(peaks.T), {"precursor_mz": mz}, metadata_harmonization=False)
        for mz, peaks in _spectra(path)
    ]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
