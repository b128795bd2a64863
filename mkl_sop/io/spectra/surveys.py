"""MS1 scans that a file gives among a feature's spectra without saying so."""

from collections.abc import Sequence

from mkl_sop.spectra.isotopes import isotope_pattern
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block, Spectrum
from mkl_sop.support.errors import place
from mkl_sop.support.monitor import Monitor

_ISOTOPE_REACH = 6.0
_LEAST_HEAVY_SHARE = 0.25


def mark_unlabelled_surveys(blocks: Sequence[Block], monitor: Monitor) -> None:
    """Take a feature's blocks as MS1 if they state no level and look like it, as long as an MS2 remains."""
    if len(blocks) < 2 or any(block.is_raw_scan or block.ms_level == 1 for block in blocks):
        return
    others_state_theirs = any(block.states_level for block in blocks)
    surveys = [
        block
        for block in blocks
        if not block.states_level and _looks_like_survey(block.spectrum, others_state_theirs)
    ]
    for block in surveys if len(surveys) < len(blocks) else ():
        block.ms_level, spectrum = 1, block.spectrum
        text = f"this block of feature {spectrum.feature_id} states no MS level, and is taken as its MS1 scan"
        monitor.notice(
            f"{place(spectrum.source or 'the given spectra', spectrum.line)}: {text}.", kind="MS levels"
        )


def _looks_like_survey(spectrum: Spectrum, others_state_theirs: bool) -> bool:
    """Return whether it shows the precursor, with ions too heavy to be fragments or only its isotopes."""
    precursor = spectrum.precursor_mz
    if not precursor or not (pattern := isotope_pattern(Peaks(spectrum.mz, spectrum.intensity), precursor)):
        return False
    heaviest = precursor * (spectrum.charge or 1) + _ISOTOPE_REACH
    if spectrum.intensity[spectrum.mz > heaviest].sum() >= _LEAST_HEAVY_SHARE * spectrum.intensity.sum():
        return others_state_theirs or len(pattern) > 1
    return len(pattern) > 1 and bool(spectrum.mz[0] > pattern[0][0] - 0.5)
