from copy import copy
from dataclasses import replace

import pytest

import mkl_sop
from mkl_sop.ranking.ranker import Calibration
from tests import composed
from tests.study.composed_study import ONE, OTHER


@pytest.fixture
def annotate(model, write):
    """Identify MGF blocks among all composed molecules. The model is too small to calibrate itself."""
    rated, calibration = copy(model), Calibration({"constant": 0.0, "formula_fit": 3.0}, {"constant": 0.0})
    rated._rankers = {
        sign: replace(ranker, calibration=calibration) for sign, ranker in model._rankers.items()
    }
    table = write("candidates.tsv", composed.table_text(sorted({*composed.MOLECULES, ONE, OTHER})))
    return lambda blocks, **options: mkl_sop.identify(
        write("spectra.mgf", "".join(blocks)), model=rated, db=table, **options
    )
