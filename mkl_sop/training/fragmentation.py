"""Learning from a library which bonds break."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from mkl_sop.libraries.library import Example
from mkl_sop.predictors.fragment_features import TABLE_SIZE, features_of
from mkl_sop.predictors.fragmentation import FragmentationModel, add_gradient, formula_places
from mkl_sop.support.arrays import Floats, Integers
from mkl_sop.support.hashing import stable_hash
from mkl_sop.training.kernel_cache import min_occurrences

_ITERATIONS = 40
# Their fragment structures are held in memory, so θ is learned from a sample of a larger library.
_MOST_COMPOUNDS = 10_000


def fit_fragmentation(examples: Sequence[Example]) -> FragmentationModel:
    """Maximise Σ_compounds Σ_fragments w log(1 + probability / floor) − ‖θ‖² / 2.

    w is √intensity over the root of the compound's sum, so that many peaks count more, but not by much.
    """
    spectra = [example.fragments for example in examples]
    ions = _shares(formula_places(spectrum.counts, spectrum.elements) for spectrum in spectra)
    losses = _shares(
        formula_places(spectrum.precursor - spectrum.counts, spectrum.elements) for spectrum in spectra
    )
    if len(examples) > _MOST_COMPOUNDS:
        examples = sorted(examples, key=lambda example: stable_hash(f"broken {example.structure.smiles}"))[
            :_MOST_COMPOUNDS
        ]
    features, table = [features_of(example.structure.smiles) for example in examples], np.zeros(TABLE_SIZE)
    model, problems = FragmentationModel(table, ions, losses), []
    for spectrum, structure_features in zip(
        (example.fragments for example in examples), features, strict=True
    ):
        weights = np.sqrt(spectrum.intensity)
        problems.append(
            (
                structure_features.arrays,
                structure_features.matches(spectrum),
                weights / np.sqrt(weights.sum()),
                model.floors(spectrum),
            )
        )
    used = _shares(structure_features.places() for structure_features in features)
    free = np.flatnonzero(used)
    # Common features have a far steeper loss, and would slow the search of the others.
    scales = (1 + used[free] * len(examples) / 10) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        table[free], gradient = scaled * scales, np.zeros(TABLE_SIZE)
        likelihood = sum(add_gradient(table, *problem, gradient) for problem in problems)
        return float(table @ table) / 2 - likelihood, (table - gradient)[free] * scales

    if len(free):
        found = scipy.optimize.minimize(
            loss, 0 * scales, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}
        )
        table[free] = found.x * scales
    return replace(model, weights=_as_stored(table))


def _shares(places_by_compound: Iterable[Integers]) -> Floats:
    """The share of the compounds that have each place, or zero where they are too few to keep."""
    counts, compounds = np.zeros(TABLE_SIZE), 0
    for places in places_by_compound:
        counts[places] += 1
        compounds += 1
    return _as_stored(np.where(counts >= min_occurrences(compounds), counts / compounds, 0))


def _as_stored(table: Floats) -> Floats:
    return table.astype(np.float16).astype(np.float64)
