"""The kinds of ion that the network tells apart. Stored networks depend on their order."""

from functools import cache

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.valence import ADDUCT_METALS

_KINDS = ("protonated", "metal", "metal dimer", "dimer", "radical", "multiple charge", "loss", "adduct")
# Each kind in each polarity, then the two polarities, which a rare kind falls back on.
ION_ROWS = 2 * len(_KINDS) + 2


@cache
def ion_rows(adduct: Adduct, own_charge: int) -> tuple[int, int]:
    """Return the embedding rows of an ion's kind and of its polarity. `own_charge` is the molecule's."""
    is_negative = int(adduct.sign < 0)
    return 2 * _KINDS.index(ion_kind(adduct, own_charge)) + is_negative, 2 * len(_KINDS) + is_negative


def ion_kind(adduct: Adduct, own_charge: int) -> str:
    """Return the kind of an adduct, such as "metal" for [M+Na]+ or "loss" for [M+H-H2O]+.

    "protonated" also covers [M-H]-, and the bare ion of a molecule that has a charge of its own.
    """
    has_metal = adduct.change is not None and any(adduct.change[metal] > 0 for metal in ADDUCT_METALS)
    if adduct.molecules > 1:
        return "metal dimer" if has_metal else "dimer"
    if has_metal:
        return "metal"
    if abs(adduct.charge) > 1:
        return "multiple charge"
    if adduct.is_bare:
        return "protonated" if own_charge else "radical"
    if adduct == protonated(adduct.sign):
        return "protonated"
    return "adduct" if adduct.mz(0) > 0 else "loss"
