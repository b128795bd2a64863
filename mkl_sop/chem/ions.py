"""The ions that are tried when a file does not say which one it has."""

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.formula import HYDROGEN, Formula

# Rough odds against [M+H]+ or [M-H]- in LC-ESI. They are set by judgement: libraries hold what people
# chose to record, so their counts are no guide.
_COMMON_ODDS = {
    "[M+H]+": 1.0,
    "[M+Na]+": 0.15,
    "[M+NH4]+": 0.1,
    "[M+H-H2O]+": 0.1,
    "[M+K]+": 0.03,
    "[M+H-NH3]+": 0.03,
    "[M-H]-": 1.0,
    "[M+HCOO]-": 0.15,
    "[M+Cl]-": 0.05,
    "[M+CH3COO]-": 0.05,
}
COMMON_ADDUCTS = {parse_adduct(text): odds for text, odds in _COMMON_ODDS.items()}


def common_adducts(sign: int | None) -> list[Adduct]:
    return [adduct for adduct in COMMON_ADDUCTS if sign in (None, adduct.sign)]


def protonated(charge: int) -> Adduct:
    """[M+H]+, [M+2H]2+, [M-H]- and so on."""
    return Adduct(HYDROGEN * charge, charge)


def bare(charge: int) -> Adduct:
    return Adduct(Formula(), charge)
