"""Whether a library has enough compounds to train on."""

from collections import Counter

from mkl_sop.libraries.library import Example, Library
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.errors import MklSopError, place
from mkl_sop.support.monitor import Monitor

LEAST_COMPOUNDS = 2
COMPOUNDS_TO_STAND_ALONE = 500


def has_enough(library: Library) -> bool:
    """Return whether at least one polarity has `LEAST_COMPOUNDS` usable compounds."""
    return max(Counter(example.sign for example in library.examples).values(), default=0) >= LEAST_COMPOUNDS


def trainable(library: Library, monitor: Monitor) -> dict[int, list[Example]]:
    """Return the examples of each polarity that has enough, by sign. Raise `MklSopError` if none has.

    The monitor gets a notice if a polarity is small or left out, or if some spectra are predicted.
    """
    by_sign = {sign: [example for example in library.examples if example.sign == sign] for sign in (1, -1)}
    if not has_enough(library):
        raise MklSopError(_why_nothing_is_left(library))
    if library.spectra_predicted:
        cause = f"{library.spectra_predicted:,} of the spectra are predicted, not measured"
        monitor.notice(f"{cause}, so the held-out accuracy and the confidence will be too high.")
    for sign, examples in by_sign.items():
        count = f"{len(examples):,} {polarity_of(sign)} compound{'s' * (len(examples) != 1)}"
        if 0 < len(examples) < LEAST_COMPOUNDS:
            monitor.notice(f"The library has {count}, so the model will not rank {polarity_of(sign)} ions.")
        elif 0 < len(examples) < COMPOUNDS_TO_STAND_ALONE:
            advice = "train it together with a public library such as MassBank"
            monitor.notice(f"The library has {count}, too small a number to use alone: {advice}.")
    return {sign: examples for sign, examples in by_sign.items() if len(examples) >= LEAST_COMPOUNDS}


def _why_nothing_is_left(library: Library) -> str:
    message = f"training needs at least {LEAST_COMPOUNDS} usable compounds of one polarity"
    if not library.dropped:
        return f"{message}, and the library has {len(library.examples)}"
    reason, count = Counter(dropped.reason for dropped in library.dropped).most_common(1)[0]
    first = next(dropped for dropped in library.dropped if dropped.reason == reason)
    example = ": ".join(filter(None, [place(first.source or "the given spectra", first.line), first.detail]))
    return f"{message}; {count:,} of {library.spectra_read:,} spectra were dropped for: {reason} ({example})"
