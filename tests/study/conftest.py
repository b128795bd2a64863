import pytest

import mkl_sop
from mkl_sop.ranking.coverage import PRIOR_SHARES
from mkl_sop.study.prior import StudyPrior
from tests import composed
from tests.study.composed_study import ONE, OTHER, with_confidence


@pytest.fixture
def annotate(model, write):
    """Identify MGF blocks among all composed molecules."""
    table = write("candidates.tsv", composed.table_text(sorted({*composed.MOLECULES, ONE, OTHER})))
    return lambda blocks, **options: mkl_sop.identify(
        write("spectra.mgf", "".join(blocks)), model=with_confidence(model), db=table, **options
    )


@pytest.fixture
def prior_share(monkeypatch):
    """Keeps the learned prior and the databases' share, which move every confidence, out of a comparison."""
    monkeypatch.setattr(
        "mkl_sop.identification.run.learn_prior", lambda _: (StudyPrior({}, {}, 0), PRIOR_SHARES)
    )
    monkeypatch.setattr(StudyPrior, "applied", lambda _, table, __: table)
