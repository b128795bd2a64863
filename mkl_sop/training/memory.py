"""How much memory training takes, and so whether it is exact or uses landmarks."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mkl_sop.kernels.outputs import EXPLICIT_KERNELS
from mkl_sop.libraries.library import Example, Library
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.errors import MklSopError
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.kernel_cache import min_occurrences
from mkl_sop.training.settings import TrainingSettings

MOST_FOR_AN_EXACT_FIT = 12_000
# Time grows with the square of the landmarks, so no more than these are used, however much memory there is.
MOST_LANDMARKS = 10_000
LEAST_LANDMARKS = 100
# The network takes about an hour to train on so many ions.
_MOST_NETWORK_IONS = 40_000
# In bytes, from the peaks that were measured on the MassBank library and on generated ones.
_PROGRAM = 1.0e9
_PER_SPECTRUM = 4000
_PER_COMPOUND = 80_000
_PER_SIMULATED = 20_000
_PER_NETWORK_ION = 100_000
_PER_PAIR = 120
_PER_PAIR_AND_KERNEL = 8


def within_memory(
    settings: TrainingSettings, examples: Sequence[Example], library: Library, monitor: Monitor
) -> TrainingSettings:
    """Return the settings for one polarity's examples, with a `landmark_share` if an exact fit is too large.

    Methods that simulate spectra always get one. SOSC and kernels without a list of features cannot use
    landmarks. They stay exact even beyond the budget, with a notice, up to `MOST_FOR_AN_EXACT_FIT` compounds.
    Raises `MklSopError` if no fit is possible.
    """
    count, budget = len(examples), settings.memory
    held = _PROGRAM + _PER_SPECTRUM * len(library.records) + _PER_COMPOUND * count
    exact = held + (_PER_PAIR + _PER_PAIR_AND_KERNEL * len(settings.kernels)) * count**2
    is_small = exact <= budget and count <= MOST_FOR_AN_EXACT_FIT
    if settings.landmark_share or (is_small and not settings.simulates):
        return settings
    subject = f"{count:,} {polarity_of(examples[0].sign)} compounds"
    if obstacle := _obstacle(settings):
        if settings.simulates:
            raise MklSopError(f"{settings.method} cannot use {obstacle}, which has no list of features")
        if count > MOST_FOR_AN_EXACT_FIT:
            raise MklSopError(
                f"{obstacle} takes at most {MOST_FOR_AN_EXACT_FIT:,}, and the library has {subject}"
            )
        monitor.notice(f"{subject} need about {exact / 1e9:.1f} GB, as {obstacle} cannot use landmarks.")
        return settings
    bits = Counter(bit for example in examples for bit in example.structure.fingerprint.bits.tolist())
    outputs = sum(seen >= min_occurrences(count) for seen in bits.values())
    spectra = count
    if settings.simulates:
        least_candidates, most_candidates = settings.candidate_rule.size_limits
        spectra += count * (most_candidates or least_candidates)
        held += _PER_SIMULATED * (spectra - count)

    def needed(landmarks: int) -> float:
        """Return the bytes for at most one ℓ × m matrix, two of m × d and six of m × m, all float32."""
        return held + 4 * landmarks * (spectra + 2 * outputs + 6 * landmarks)

    sizes = range(min(LEAST_LANDMARKS, count), min(spectra, MOST_LANDMARKS) + 1)
    landmarks = max((size for size in sizes if needed(size) <= budget), default=None)
    if landmarks is None:
        least = min(needed(sizes[0]), math.inf if settings.simulates else exact) / 1e9 + 0.05
        raise MklSopError(f"{subject} need a --memory of at least {least:.1f} GB")
    why = "which is the most" if landmarks == MOST_LANDMARKS else f"to stay within {budget / 1e9:g} GB"
    if not settings.simulates or landmarks < spectra:
        monitor.notice(f"{subject} are fitted on {landmarks:,} landmarks, {why}.")
    return replace(settings, landmark_share=landmarks / count)


def most_network_ions(settings: TrainingSettings, library: Library) -> int:
    """Return how many ions the network can learn from within the memory budget, at most 40,000.

    Their graphs are all in memory at once, but not during a kernel fit.
    """
    room = settings.memory - _PROGRAM - _PER_SPECTRUM * len(library.records)
    return min(int(room / _PER_NETWORK_ION), _MOST_NETWORK_IONS)


def _obstacle(settings: TrainingSettings) -> str | None:
    """Return the name of the method or kernel that rules out landmarks, if there is one."""
    if settings.method == "sosc":
        return "SOSC"
    if settings.fingerprint_kernel not in EXPLICIT_KERNELS:
        return f"the fingerprint kernel {settings.fingerprint_kernel}"
    return next((f"the kernel {kernel.name}" for kernel in settings.kernels if not kernel.is_explicit), None)
