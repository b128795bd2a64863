import pandas as pd

from mkl_sop.results.columns import OPTIONAL_INT, Column, OutputTable
from mkl_sop.results.tables import records


def test_whatever_is_missing_becomes_empty_text_or_no_number():
    table = OutputTable(
        "cells", [Column("text", str), Column("number", float), Column("count", OPTIONAL_INT)]
    )
    rows = [[missing, None, None] for missing in (None, float("nan"), pd.NA)] + [[7, 0.5, 2]]
    empty = {"text": "", "number": None, "count": None}
    assert records(table.frame(rows)) == [empty] * 3 + [{"text": "7", "number": 0.5, "count": 2}]
