"""Counts in a structure table, as traits that a study's prior can learn from."""

from mkl_sop.io.values import is_blank, parse_number

PUBMED_KEYS = ("pubmedcount",)
_THRESHOLDS = (1, 10, 100, 1000)


def parse_count(text: str, column: str) -> float:
    """A blank is 0."""
    # A count is whole, so a comma before three digits separates thousands.
    digits = text.replace(",", "") if text[-4:-3] == "," else text
    return 0.0 if is_blank(text) else parse_number(digits, column)


def count_origins(count: float) -> tuple[str, ...]:
    """For the column that `--prior` names."""
    return tuple(f"counted {least:,} or more times" for least in _THRESHOLDS if count >= least)


def pubmed_origins(text: str) -> tuple[str, ...]:
    """For a cell of PubMed_Count."""
    count = parse_count(text, "PubMed_Count")
    reached = tuple(f"in {least:,} or more PubMed articles" for least in _THRESHOLDS if count >= least)
    return reached or ("in no PubMed article",)
