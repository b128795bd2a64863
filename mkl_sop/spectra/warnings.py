"""The assumptions and doubts that a feature's result carries."""

import re
from dataclasses import dataclass
from enum import StrEnum, auto


class WarningKind(StrEnum):
    """The kinds of warning about a feature. The values stand in warnings.tsv, so never rename them."""

    NOT_RANKED = auto()
    COMPUTED_PRECURSOR = auto()
    CORRECTED_PRECURSOR = auto()
    ISOLATION_TARGET = auto()
    ISOTOPOLOGUE = auto()
    SEVERAL_PRECURSORS = auto()
    UNKNOWN_POLARITY = auto()
    UNKNOWN_ADDUCT = auto()
    DOUBTFUL_CHARGE = auto()
    NO_FRAGMENTS = auto()
    ROUNDED_PEAKS = auto()
    IGNORED_FORMULA = auto()
    STATED_FORMULA = auto()
    PUBCHEM_FORMULAS = auto()
    PUBCHEM_FAILURE = auto()
    MISSING_COMPOUND = auto()
    POOR_FIT = auto()
    MASS_ERROR = auto()
    OTHER_MATCH = auto()
    STANDARD_TIME = auto()
    SUSPECT_TIME = auto()
    HALOGENS_SET_ASIDE = auto()
    """Only result folders before format 5 have it."""
    UNUSUAL_MASS_ERROR = auto()
    IN_BLANKS = auto()
    NOT_IN_TABLE = auto()
    POSSIBLE_PARENT = auto()


# A notice for each feature that has one of these would bury the other notices.
COMMON = {
    WarningKind.UNKNOWN_ADDUCT,
    WarningKind.POOR_FIT,
    WarningKind.NO_FRAGMENTS,
    WarningKind.STATED_FORMULA,
    WarningKind.MISSING_COMPOUND,
}
# These get no notice of their own, because the summary, the file's reader or the tables report them.
_WITHOUT_NOTICE = {
    WarningKind.NOT_RANKED,
    WarningKind.PUBCHEM_FORMULAS,
    WarningKind.SEVERAL_PRECURSORS,
    WarningKind.ISOLATION_TARGET,
    WarningKind.OTHER_MATCH,
    WarningKind.UNUSUAL_MASS_ERROR,
    WarningKind.IN_BLANKS,
    WarningKind.NOT_IN_TABLE,
    WarningKind.POSSIBLE_PARENT,
    WarningKind.DOUBTFUL_CHARGE,
}
_HINTED_ADDUCT = re.compile(r"(?<=adduct )\S+ (?=is only a hint)")


@dataclass(frozen=True)
class FeatureWarning:
    """One assumption or doubt about a feature's result: its kind, and its text for the user."""

    kind: WarningKind
    text: str

    def notice(self, feature_id: str) -> str | None:
        """Return the sentence that the run shows for this warning, or `None` if its kind gets no notice.

        That of a common warning has no subject, as the run puts the number of features before it.
        """
        if self.kind in _WITHOUT_NOTICE:
            return None
        if self.kind not in COMMON:
            return f"Feature {feature_id}: {self.text}."
        # One notice serves for all the adducts that are hints.
        return f"{_HINTED_ADDUCT.sub('', self.text)}."
