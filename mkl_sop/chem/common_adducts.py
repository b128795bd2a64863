"""The ions that are tried when a file does not say which one it has."""

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.formula import HYDROGEN, Formula

# Rough odds against [M+H]+ or [M-H]- in LC-ESI, set by judgement. Training starts from them.
DEFAULT_ION_ODDS = {
    parse_adduct(text): odds
    for text, odds in {
        "[M+H]+": 1.0,
        "[M+Na]+": 0.15,
        "[M+NH4]+": 0.1,
        "[M+H-H2O]+": 0.1,
        "[M+K]+": 0.03,
        "[M+H-NH3]+": 0.03,
        "[M+H-2H2O]+": 0.02,
        "[2M+H]+": 0.03,
        "[2M+Na]+": 0.03,
        "[2M+NH4]+": 0.01,
        "[2M+K]+": 0.005,
        "[M-H]-": 1.0,
        "[M+HCOO]-": 0.15,
        "[M+Cl]-": 0.05,
        "[M+CH3COO]-": 0.05,
        "[M-H-H2O]-": 0.02,
        "[2M-H]-": 0.05,
        "[2M+HCOO]-": 0.01,
        "[2M+Na-2H]-": 0.01,
    }.items()
}


def common_adducts(sign: int | None) -> list[Adduct]:
    """Return the usual ESI adducts of one polarity (1 or −1), or of both if `sign` is `None`."""
    return [adduct for adduct in DEFAULT_ION_ODDS if sign in (None, adduct.sign)]


def protonated(charge: int) -> Adduct:
    """Return the adduct that has this charge by gaining or losing protons: [M+H]+, [M+2H]2+, [M-H]- …"""
    return Adduct(HYDROGEN * charge, charge)


def bare(charge: int) -> Adduct:
    """Return the adduct that has this charge without gaining or losing atoms: [M]+, [M]2+, [M]- …"""
    return Adduct(Formula(), charge)
