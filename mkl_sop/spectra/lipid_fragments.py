"""Whether a spectrum shows a lipid species' head group and chains.

The fragments are those of Murphy, Tandem Mass Spectrometry of Lipids (RSC, 2015). They are written as if
they came from [M+H]+ or [M-H]-, and those of a metal adduct may have the metal in place of a proton.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations_with_replacement

import numpy as np

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.formula import ELECTRON_MASS, parse_formula
from mkl_sop.chem.lipids import Chain, Chains, Species, most_double_bonds
from mkl_sop.spectra.annotation import tolerances_at
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.support.arrays import Floats


@dataclass(frozen=True)
class _Rule:
    """The fragments that a lipid class gives as certain adducts.

    Each text lists its items with spaces between. A fragment is an ion's formula, or - and a neutral loss.
    """

    adducts: str
    defining: str
    further: str = ""
    against: str = ""
    """Fragments that the class does not give, and a common isomer does."""
    chains_suffice: bool = True
    """Whether the chains' fragments count without a defining one, and towards the explained intensity."""
    leaves_molecule: bool = True
    """Whether the adduct can fall back to [M+H]+ or [M-H]-."""


_METALS, _ANIONS = "[M+Na]+ [M+K]+", "[M+HCOO]- [M+CH3COO]- [M+Cl]-"
_PLAIN, _DRY, _ACIDIC = "[M+H]+ [M+NH4]+", "[M+H-H2O]+", "[M-H]-"
_GLYCEROPHOSPHATE = "C3H6O5P PO3 H2PO4"
_CHOLINE = (
    _Rule("[M+H]+", "C5H15NO4P", "C5H14NO C5H12N C2H6O4P C3H10N -C5H14NO4P -C3H9N", chains_suffice=False),
    _Rule(_METALS, "-C3H9N -C5H14NO4P", "C2H6O4P C5H14NO C5H12N C5H15NO4P", chains_suffice=False),
    _Rule(_ANIONS, "-CH2 C4H11NO4P C7H15NO5P", _GLYCEROPHOSPHATE, leaves_molecule=False),
)
_DEHYDRATED = "-H4O2 -CH4O2"
# By head group. [M+Na]+ weighs nearly as much as [M+H]+ with two more carbons and three more double bonds,
# so a loss that both give cannot define a metal adduct.
_RULES = {
    "MG": (_Rule(f"{_PLAIN} {_DRY}", "-C3H8O3", "-C3H6O2 -C3H10O4"),),
    "DG": (_Rule(f"{_PLAIN} {_METALS} {_DRY}", ""), _Rule(_ANIONS, "")),
    "TG": (_Rule(f"{_PLAIN} {_METALS}", ""),),
    "PC": _CHOLINE,
    "PE": (
        _Rule("[M+H]+", "-C2H8NO4P", "C2H8NO -C2H7NO -C3H9O6P -C3H7O5P"),
        _Rule(_METALS, "-C2H5N C2H9NO4P", "-C2H8NO4P H4O4P -C2H7NO", chains_suffice=False),
        _Rule(_ACIDIC, "C2H7NO4P C5H11NO5P", f"C5H13NO6P -C2H7NO {_GLYCEROPHOSPHATE}"),
    ),
    "PS": (
        _Rule("[M+H]+", "-C3H8NO6P", "C3H8NO3 C3H6NO2"),
        _Rule(_METALS, "C3H9NO6P -C3H5NO2", "-C3H8NO6P", chains_suffice=False),
        _Rule(_ACIDIC, "-C3H5NO2", _GLYCEROPHOSPHATE),
    ),
    "PG": (
        _Rule(_PLAIN, "-C3H9O6P"),
        _Rule(_METALS, "C3H10O6P", "-C3H9O6P", chains_suffice=False),
        _Rule(_ACIDIC, "C3H8O6P C6H12O7P", f"C6H14O8P -C3H6O2 {_GLYCEROPHOSPHATE}"),
    ),
    "PI": (
        _Rule(_PLAIN, "-C6H13O9P"),
        _Rule(_METALS, "C6H14O9P", "-C6H13O9P", chains_suffice=False),
        _Rule(_ACIDIC, "C6H10O8P", f"C6H8O7P C6H12O9P C9H14O9P C9H16O10P -C6H12O6 {_GLYCEROPHOSPHATE}"),
    ),
    "PA": (_Rule(_PLAIN, "-H3O4P"), _Rule(_ACIDIC, "C3H6O5P", _GLYCEROPHOSPHATE)),
    # Alkyl diethanolamines leach from plastics, have the formulas of these bases, and lose water as they do.
    "SPB": (
        _Rule(
            f"[M+H]+ {_DRY}",
            "-CH4O2 -CH6O3",
            "-H4O2 -H6O3 -H7NO2 C2H6NO",
            against="C4H10NO C4H12NO2 C5H12NO2",
        ),
    ),
    "SPBP": (_Rule("[M+H]+", "-H5O5P", "-H3O4P"), _Rule(_ACIDIC, "PO3 H2PO4")),
    "Cer": (
        _Rule(f"[M+H]+ {_DRY}", "", _DEHYDRATED),
        _Rule(f"{_ACIDIC} {_ANIONS}", "", "-CH2O -CH4O -CH4O2"),
    ),
    "CerP": (_Rule("[M+H]+", "-H5O5P", "-H3O4P"),),
    "SM": _CHOLINE,
    "HexCer": (
        _Rule(f"[M+H]+ {_METALS} {_DRY}", "-C6H12O6 -C6H10O5", "-C6H14O7"),
        _Rule(f"{_ACIDIC} {_ANIONS}", "-C6H10O5 C6H11O6", "-C6H12O6 C3H5O3 C4H5O3 C4H7O4"),
    ),
    "Hex2Cer": (
        _Rule(f"[M+H]+ {_METALS} {_DRY}", "-C12H22O11 -C12H20O10", "-C12H24O12 -C6H12O6 -C6H10O5"),
        _Rule(f"{_ACIDIC} {_ANIONS}", "-C12H20O10", "-C6H10O5 C6H11O6 C6H9O5"),
    ),
    "CE": (_Rule(_PLAIN, "C27H45"), _Rule(_METALS, "C27H45 -C27H44")),
    "CAR": (_Rule("[M+H]+", "C4H5O2", "-C3H9N C3H10N C7H14NO2 -C7H15NO3"),),
    "ST": (_Rule(f"{_DRY} [M+NH4]+", "C11H15 C12H17 C16H23 C18H27 C19H31 C21H35", "C13H19 C15H21 C17H25"),),
}
_HYDROCARBON_IONS = " ".join(
    f"C{carbons}H{hydrogens}" for carbons in range(4, 16) for hydrogens in range(2 * carbons + 1, 4, -2)[:7]
)
# Set by judgement, in natural-log odds against any other structure of the formula. A spectrum that holds
# nothing but the head group's fragments makes the species a thousand times likelier.
_BIAS, _FOR_HEAD, _FOR_ALL_INTENSITY = -5.0, 2.0, 10.0
_LEAST_CHAIN_PEAK = 0.01
_MOST_CHAINS_COMBINED = 16


def _chains(carbons: range, rest: str, most: int = 6) -> tuple[list[Chain], Floats]:
    """Return the chains of these lengths, and the mass of each with the `rest` that makes it a molecule."""
    chains = [
        Chain(size, count) for size in carbons for count in range(min(most_double_bonds(size), most) + 1)
    ]
    counts = np.array(chains)
    return chains, counts @ [parse_formula("CH2").mass, -parse_formula("H2").mass] + parse_formula(rest).mass


def _changes(ions: Sequence[str], losses: Sequence[str] = ()) -> tuple[np.ndarray, Floats]:
    """Return whether each fragment is a loss, and by how many Da it is heavier than the free acid or base."""
    masses = [int(f"{text[0]}1") * parse_formula(text[1:]).mass if text else 0.0 for text in (*ions, *losses)]
    return np.arange(len(masses)) >= len(ions), np.array(masses)


_ACYLS, _BASES = _chains(range(8, 31), "O2"), _chains(range(14, 23), "H3NO2", 2)
_ALKYLS, _AMIDE_CARBONS = frozenset(_chains(range(12, 27), "H2O", 3)[0]), range(12, 33)
# By whether the chain is a sphingoid base, and by the sign of the charge.
_CHAIN_FRAGMENTS = {
    # The acylium ion, and the acyl on glycerol. Lost are the acid, the ketene, and the acyl on glycerol.
    (False, 1): _changes(["-OH", "+C3H5O"], ["", "-H2O", "+C3H4O"]),
    (False, -1): _changes(["-H"], ["", "-H2O"]),
    # The protonated base without two waters, without one, and without water and formaldehyde.
    (True, 1): _changes(["-H3O2", "-HO", "-CH3O2"]),
    (True, -1): _changes(["-C2H8NO", "-H6NO", "+C4H9NO3P"], ["-C2H5N", "-C2H5NO"]),
}


@dataclass(frozen=True)
class LipidMatch:
    """A spectrum's evidence for a lipid species, and for one combination of its chains."""

    species: Species
    odds: float
    """The odds of this species against any other structure of its formula."""
    chains: Chains = ()
    """For a species with several chains, the combination that the fragments support best."""
    chains_share: float = 0.0
    """That combination's share of all that the spectrum shows, as isomers often co-elute."""


def is_contradicted(peaks: Peaks, species: Species, adduct: Adduct, ppm: float) -> bool:
    """Return whether the peaks include a fragment that only a common isomer of the species gives."""
    rule = _rules_by_adduct(species.lipid_class.head).get(adduct)
    return bool(rule and rule.against and _Spectrum(peaks, species, adduct, ppm).has(rule.against).any())


@lru_cache(maxsize=1024)
def match_lipid(peaks: Peaks, species: Species, adduct: Adduct, ppm: float) -> LipidMatch | None:
    """Return the evidence of these fragment peaks for the species as this ion, or `None` if there is none."""
    if not len(peaks) or not (rule := _rules_by_adduct(species.lipid_class.head).get(adduct)):
        return None
    spectrum = _Spectrum(peaks, species, adduct, ppm)
    if spectrum.has(rule.against).any():
        return None
    is_defining, peaks_of_chains = spectrum.has(rule.defining), spectrum.shown_chains()
    heights = {chain: float(peaks.intensity[own].sum()) for chain, own in peaks_of_chains.items()}
    combinations = dict(_combinations(species, heights)) if heights else {}
    peaks_of = {
        chains: np.any([peaks_of_chains[chain] for chain in seen], 0) for chains, seen in combinations.items()
    }
    of_chains = list(peaks_of.values()) if rule.chains_suffice else []
    if not is_defining.any() and not of_chains:
        return None
    is_explained = np.any(
        [
            is_defining,
            spectrum.has(f"{rule.further} -H2O"),
            spectrum.is_intact & rule.leaves_molecule,
            *of_chains,
        ],
        0,
    )
    # Any chain gives small hydrocarbon ions, so they speak neither for nor against a species.
    is_telling = is_explained | ~spectrum.has(_HYDROCARBON_IONS)
    share = peaks.intensity[is_explained].sum() / peaks.intensity[is_telling].sum()
    odds = math.exp(_BIAS + _FOR_HEAD * is_defining.any() + _FOR_ALL_INTENSITY * math.sqrt(share))
    # A third oxygen may be on either chain of a ceramide, and the fragments are the same.
    if not combinations or species.lipid_class.chains < 2 or species.oxygens > 2:
        return LipidMatch(species, odds)
    # There is no more of a combination than of its scarcest chain.
    amounts = {
        chains: min(heights[chain] / seen.count(chain) for chain in seen)
        for chains, seen in combinations.items()
    }
    best = max(amounts, key=amounts.__getitem__)
    # One peak may be chance.
    if peaks_of[best].sum() < min(len(set(best)), 2):
        return LipidMatch(species, odds)
    return LipidMatch(species, odds, best, amounts[best] / sum(amounts.values()))


def _combinations(species: Species, heights: dict[Chain, float]) -> Iterator[tuple[Chains, Chains]]:
    """Yield each combination of chains that adds up to the species, and those of its chains that give peaks.

    An ether's alkyl chain and a ceramide's acyl chain hardly give ions, so they follow from the others.
    """
    own = species.lipid_class
    strongest = sorted(sorted(heights, key=lambda chain: -heights[chain])[:_MOST_CHAINS_COMBINED])
    for seen in combinations_with_replacement(strongest, 1 if own.is_sphingoid else own.acyls):
        rest = Chain(*(whole - sum(parts) for whole, *parts in zip(species.total, *seen, strict=True)))
        if len(seen) == own.chains and rest == (0, 0):
            yield seen, seen
        elif own.is_ether and rest in _ALKYLS:
            yield (rest, *seen), seen
        # A base with a third hydroxy group loses it as water, and looks like one with a double bond more.
        elif own.is_sphingoid and (rest.carbons, max(rest.double_bonds, 2 - species.oxygens)) == rest:
            yield from [((*seen, rest), seen)] * (rest.carbons in _AMIDE_CARBONS)


class _Spectrum:
    """Peaks, read as those of one species and ion. Its results are masks over the peaks."""

    def __init__(self, peaks: Peaks, species: Species, adduct: Adduct, ppm: float) -> None:
        self._peaks, self._species, self._sign = peaks, species, adduct.sign
        self._tolerances = tolerances_at(peaks.mz, ppm)
        self._intact = protonated(adduct.sign).mz(species.formula.mass)
        for_metal = [adduct.mz(species.formula.mass) - self._intact] * (str(adduct) in _METALS.split())
        self._shifts = np.array([0.0, *for_metal])
        self.is_intact = self._matches(np.array([[self._intact]]))[0]

    def has(self, fragments: str) -> np.ndarray:
        """Return a mask of the peaks that are any of these fragments, written as in a `_Rule`."""
        is_loss, masses = _parsed(fragments)
        return np.asarray(self._matches(self._mz(is_loss, masses)[None])[0])

    def shown_chains(self) -> dict[Chain, np.ndarray]:
        """Return a mask of peaks for each acyl chain, or else each sphingoid base, that gives any."""
        own = self._species.lipid_class
        # An oxidised chain may be any of them, so the others' fragments do not give the combination.
        has_plain_acyls = own.has_glycerol and own.acyls and not self._species.oxygens
        # A free base would be shown by any loss of water.
        if not ((own.is_sphingoid and own.acyls) or has_plain_acyls):
            return {}
        chains, masses = _BASES if own.is_sphingoid else _ACYLS
        is_loss, changes = _CHAIN_FRAGMENTS[own.is_sphingoid, self._sign]
        matches = self._matches(self._mz(is_loss, masses[:, None] + changes))
        matches &= self._peaks.intensity >= _LEAST_CHAIN_PEAK * self._peaks.intensity.max()
        return {chains[row]: matches[row] for row in np.flatnonzero(matches.any(axis=1)).tolist()}

    def _mz(self, is_loss: np.ndarray, masses: Floats) -> Floats:
        return np.where(is_loss, self._intact - masses, masses - self._sign * ELECTRON_MASS)

    def _matches(self, mz: Floats) -> np.ndarray:
        """Return whether each peak is any of the ions in each row of `mz`, in shape (rows, peaks)."""
        errors = (mz[..., None] + self._shifts)[..., None] - self._peaks.mz
        return np.asarray((np.abs(errors) <= self._tolerances).any(axis=(1, 2)))


@cache
def _rules_by_adduct(head: str) -> dict[Adduct, _Rule]:
    return {parse_adduct(text): rule for rule in _RULES[head] for text in rule.adducts.split()}


@cache
def _parsed(fragments: str) -> tuple[np.ndarray, Floats]:
    """Return whether each fragment is a neutral loss, and its mass."""
    texts = fragments.split()
    masses = [parse_formula(text.removeprefix("-")).mass for text in texts]
    return np.array([text.startswith("-") for text in texts], bool), np.array(masses)
