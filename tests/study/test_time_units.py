"""The units of time are settled by all of a run's inputs together."""

import pytest

from mkl_sop.io.tables.headers import Firmness
from mkl_sop.study.time_units import Timed, time_factors
from mkl_sop.support.monitor import SilentMonitor
from tests import composed
from tests.study.composed_study import ONE, OTHER, ion, mz_of, mzmine_table

SECONDS = [(195.0877, 210), (205.0972, 156), (216.101, 504)]


def timed(factor, firmness=Firmness.STATED, entries=SECONDS):
    return Timed("a file", [(mz, time * factor) for mz, time in entries], firmness)


@pytest.mark.parametrize(
    ("spectra", "others", "factors"),
    [
        (timed(1), [timed(1, Firmness.ASSUMED)], [1, 1]),
        (timed(1), [timed(60, Firmness.ASSUMED)], [1, 1 / 60]),
        (timed(1), [timed(1 / 60, Firmness.USUAL)], [1, 60]),
        # The run would last 8 s.
        (timed(1 / 60), [timed(1, Firmness.USUAL)], [60, 1]),
        (timed(1), [timed(1, Firmness.USUAL), timed(60, Firmness.USUAL)], [1, 1, 1 / 60]),
        # One entry may agree by chance, and does not overrule a header.
        (timed(1), [timed(60, entries=SECONDS[:1])], [1, 1]),
        (timed(1), [timed(60, Firmness.ASSUMED, [(999.9, 300)])], [1, 1]),
    ],
)
def test_the_least_firm_unit_gives_way_with_a_notice(spectra, others, factors):
    monitor = SilentMonitor()
    assert time_factors(spectra, others, monitor) == pytest.approx(factors)
    assert sum("times are read as" in text for text in monitor.notices) == sum(own != 1 for own in factors)


@pytest.mark.parametrize(("of_spectra", "of_standards"), [(1 / 60, 1 / 60), (1, 1), (1, 1 / 60)])
def test_standards_confirm_a_name_whichever_file_has_the_other_unit(
    annotate, write, of_spectra, of_standards
):
    times = {ONE: 210, OTHER: 504}
    spectra = [ion(n, own, "[M+H]+", times[own] * of_spectra) for n, own in enumerate(times)]
    table = mzmine_table([(n, mz_of(own), times[own], [1] * 6) for n, own in enumerate(times)])
    standards = (
        composed.spectrum_block(own, smiles=own, retentiontime=times[own] * of_standards) for own in times
    )
    answers = annotate(
        spectra, quant=write("quant.csv", table), standards=write("standards.mgf", "".join(standards))
    ).annotated
    assert answers[["rt_min", "level"]].to_numpy().tolist() == [[3.5, "1"], [8.4, "1"]]
