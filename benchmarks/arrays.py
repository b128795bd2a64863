"""mkl-sop's side of speed.py for kernels and solvers, and the literal Proposition 5. One process runs one."""

import json
import sys
import time

import numpy as np

from mkl_sop.learn import IOKR, MPIOKR

EXAMPLES, FURTHER_OUTPUTS, CANDIDATES, QUERIES, RIDGE = 1500, 1500, 8, 10, 0.5


def spectral_kernels(queries: str) -> dict:
    import mkl_sop
    from mkl_sop.kernels.peaks import HEIGHT_SIGMA, MZ_SIGMA, distinct_peaks
    from mkl_sop.kernels.spectral import KERNELS
    from mkl_sop.spectra.annotation import Fragments
    from mkl_sop.spectra.cleaning import clean_spectrum
    from mkl_sop.spectra.peaks import Peaks

    def described(spectrum: mkl_sop.Spectrum) -> Fragments:
        peaks = clean_spectrum(Peaks(spectrum.mz, spectrum.intensity), spectrum.precursor_mz, 1).fragments
        rows = np.array([peaks.mz, spectrum.precursor_mz - peaks.mz, peaks.intensity]).T
        # PPK reads the peaks alone.
        return Fragments((), *[np.empty(0)] * 4, 0, rows)

    def matrix(some: list) -> np.ndarray:
        vectors = [KERNELS["PPK"].encode(described(one)) for one in some]
        return KERNELS["PPK"].matrix(vectors, vectors)

    spectra = [one for one in mkl_sop.read_spectra(queries) if one.precursor_mz]
    matrix(spectra[:5])
    started = time.perf_counter()
    fast = matrix(spectra)
    seconds, exact = time.perf_counter() - started, np.zeros(fast.shape)
    for side in (0, 1):
        lists = [distinct_peaks(*described(one).peaks[:, [side, 2]].T) for one in spectra]
        places, heights = map(np.concatenate, zip(*lists, strict=True))
        owners = np.repeat(np.arange(len(lists)), [len(some) for some, _ in lists])
        for place, height, owner in zip(places, heights, owners, strict=True):
            near = np.flatnonzero(np.abs(places - place) < 30 * MZ_SIGMA)
            apart = ((places[near] - place) / MZ_SIGMA) ** 2 + (
                (heights[near] ** 0.5 - height**0.5) / HEIGHT_SIGMA
            ) ** 2
            np.add.at(exact[owner], owners[near], np.exp(-apart / 4))
    lengths = np.sqrt(exact.diagonal()) + (exact.diagonal() == 0)
    error = np.abs(exact / np.outer(lengths, lengths) - fast).max()
    return {"seconds": seconds, "spectra": len(spectra), "error": error}


def separate_form(form: str, count: str) -> dict:
    rng, gammas = np.random.default_rng(0), np.geomspace(0.01, 100, int(count))
    kernels, crossed = np.empty((len(gammas), EXAMPLES, EXAMPLES)), np.empty((len(gammas), QUERIES, EXAMPLES))
    for place in range(len(gammas)):
        view = rng.normal(size=(EXAMPLES + QUERIES, 2000)) / 45
        view -= view[:EXAMPLES].mean(axis=0)
        kernels[place], crossed[place] = np.split(view @ view[:EXAMPLES].T, [EXAMPLES])
    outputs = rng.normal(size=(EXAMPLES + FURTHER_OUTPUTS, 2000)) / 45
    outputs -= outputs[:EXAMPLES].mean(axis=0)
    sets = [rng.choice(len(outputs), CANDIDATES, replace=False) for _ in range(EXAMPLES)]
    started = time.perf_counter()
    if form == "literal":
        predicted = _literal(kernels, crossed, outputs, sets, gammas)
    else:
        model = MPIOKR(ridge=RIDGE, gamma=gammas).fit(kernels, outputs[:EXAMPLES] @ outputs.T, sets)
        predicted = model.transform(crossed) @ outputs
    return {"seconds": time.perf_counter() - started, "predicted": predicted[:, :20].tolist()}


def _literal(
    kernels: np.ndarray, crossed: np.ndarray, outputs: np.ndarray, sets: list, gammas: np.ndarray
) -> np.ndarray:
    """Ψ′Aᵀ(λI + DAAᵀ)⁻¹k(x), where the block-diagonal D is applied block by block."""
    psi, means = outputs[:EXAMPLES], outputs[sets].mean(axis=1)
    others = np.vstack(
        [-means, *((outputs[some] - mean) / CANDIDATES**0.5 for some, mean in zip(sets, means, strict=True))]
    )
    products, own = psi @ others.T, np.eye(EXAMPLES, len(others))
    stacked = np.empty((len(gammas), *products.shape))
    for block, gamma in zip(stacked, gammas, strict=True):
        block[:] = own + np.linalg.solve(gamma * np.eye(EXAMPLES) + psi @ psi.T, products)
    stacked = stacked.reshape(-1, len(others))
    system = stacked @ stacked.T
    for rows, kernel in zip(np.split(system, len(gammas)), kernels, strict=True):
        rows[:] = kernel / len(gammas) @ rows
    system.flat[:: len(system) + 1] += RIDGE
    others[:EXAMPLES] += psi
    return np.linalg.solve(system, np.hstack(crossed).T / len(gammas)).T @ stacked @ others


def iokr(problem: str) -> dict:
    with np.load(problem) as arrays:
        kernel, outputs, ridges = arrays["kernel"], arrays["outputs"], arrays["ridges"]
    started = time.perf_counter()
    model = IOKR(ridge=ridges).fit(kernel, outputs @ outputs.T)
    # Weights of the output features, as the other side ends with.
    weights = model.dual_coef_[0] @ outputs
    return {"seconds": time.perf_counter() - started, "ridge": model.ridge_, "shape": weights.shape}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
