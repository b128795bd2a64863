import os
import subprocess
import sys

LOOPS = """

from constants import OFFSET, doubled
from mkl_sop.support.compiled import compiled

@compiled
def total():
    return OFFSET + doubled()

print(total(), sum(total.stats.cache_hits.values()))
"""
CONSTANTS = """
from mkl_sop.support.compiled import inlined

OFFSET, FACTOR = {}, {}

@inlined
def doubled():
    return 2 * FACTOR
"""


def test_compiled_code_is_kept_until_a_constant_in_another_file_changes(write, tmp_path):
    script, environment = write("loops.py", LOOPS), os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}

    def run(*constants):
        write("constants.py", CONSTANTS.format(*constants))
        return subprocess.check_output([sys.executable, script], text=True, env=environment).split()

    assert [run(1, 10), run(1, 10), run(2, 10), run(2, 20)] == [
        ["21", "0"],
        ["21", "1"],
        ["22", "0"],
        ["42", "0"],
    ]
