"""The formula prior of models before format 4, which takes each trait of a composition by itself."""

from dataclasses import dataclass

import numpy as np

from mkl_sop.chem.decomposition import ELEMENTS
from mkl_sop.chem.valence import twice_unsaturation
from mkl_sop.predictors.formula_prior import FormulaPrior, count_keys
from mkl_sop.support.arrays import Floats, Integers

_BINS = 32
_KNOWN_FORMULA_BONUS = 4.0


@dataclass(frozen=True, eq=False)
class TraitPrior(FormulaPrior):
    """A prior that treats a formula's traits, such as its oxygens for each carbon, as independent."""

    log_frequencies: Floats
    """Traits × bins: the log frequency of each bin, relative to the trait's commonest bin."""

    heaviest = 1200.0
    goes_with_measurements = False

    def composition(self, counts: Integers) -> Floats:
        """Return the log odds of each row of element counts: the sum of its traits' log frequencies."""
        traits = _traits(counts)
        return np.asarray(self.log_frequencies[np.arange(traits.shape[1]), traits].sum(axis=1))

    def most_plausible(self, counts: Integers, most: int) -> tuple[Integers, Floats]:
        """Return the `most` likeliest rows of `counts` and their log odds. Known formulas get a bonus."""
        odds = self.composition(counts) + _KNOWN_FORMULA_BONUS * self.knows(count_keys(counts))
        leading = np.argsort(-odds, kind="stable")[:most]
        return counts[leading], odds[leading]


def _traits(counts: Integers) -> Integers:
    """Return each formula's bins: N, O and unsaturation per carbon, in tenths, and rarer elements' counts."""
    amounts = np.column_stack([counts[:, 2:4], twice_unsaturation(counts, ELEMENTS) / 2])
    per_carbon = amounts / np.maximum(counts[:, :1], 1)
    return np.hstack([np.ceil(10 * per_carbon), counts[:, 4:]]).clip(0, _BINS - 1).astype(np.int64)
