import pytest

import mkl_sop
from tests import composed
from tests.study.composed_study import ONE, OTHER, with_confidence


@pytest.fixture
def annotate(model, write):
    """Identify MGF blocks among all composed molecules."""
    table = write("candidates.tsv", composed.table_text(sorted({*composed.MOLECULES, ONE, OTHER})))
    return lambda blocks, **options: mkl_sop.identify(
        write("spectra.mgf", "".join(blocks)), model=with_confidence(model), db=table, **options
    )
