import pytest

from mkl_sop.api.training import open_training_candidates
from mkl_sop.support.monitor import SilentMonitor
from mkl_sop.training.kernel_cache import KernelCache
from tests import composed
from tests.training.test_train import DEFINITION, cleaned


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("positive") / "library.mgf"
    path.write_text(composed.library_text(composed.SEEN, ["[M+H]+"]))
    return path


@pytest.fixture(scope="module")
def cache_and_queries(world, library, model):
    examples = cleaned(library).examples
    candidates = open_training_candidates([world / "structures.tsv"], [DEFINITION], SilentMonitor(), 1)
    return KernelCache(examples[:60], candidates, model._network), [one.fragments for one in examples[60:]]
