"""Which ions a feature may be, and which molecules fit each."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.common_adducts import bare, protonated
from mkl_sop.chem.formula import HYDROGEN, Formula
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate
from mkl_sop.databases.sets import DatabaseSet

# A listed candidate that misses the precursor is still ranked. It loses these log odds for each factor of e
# by which its error exceeds the tolerance.
_MASS_MISS_COST = 4.0
_RARE_ION_ODDS = 0.05
_RADICAL_ODDS = 0.3

IonOdds: TypeAlias = Mapping[Adduct, float]
"""The adducts that a model tries, each with its prior odds against [M+H]+ or [M-H]-."""


@dataclass(frozen=True)
class Ion:
    """One ion that a feature may be: an adduct, the molecules that can form it, and its prior log odds."""

    adduct: Adduct
    own_charge: int = 0
    """The charge that a molecule must have by itself to form this ion."""
    log_odds: float = 0.0
    only_inner_salts: bool = False
    """Whether only inner salts fit. Such a cation is stated as [M]+, but is [M+H]+ of the stored form."""

    def fits(self, structure: Structure) -> bool:
        """Return whether a structure has the charge and the atoms to form this ion, whatever its mass."""
        if structure.charge != self.own_charge or (self.only_inner_salts and not structure.is_inner_salt):
            return False
        return self.adduct.ion_formula(structure.formula).is_physical

    def mass_range(self, precursor: float, ppm: float) -> tuple[float, float]:
        """Return the least and greatest molecular mass in Da whose ion is within `ppm` of the precursor."""
        low, high = (self.adduct.molecule_mass(precursor / (1 + side * ppm * 1e-6)) for side in (1, -1))
        return low, high

    def ppm_error(self, formula: Formula, precursor: float) -> float:
        """Return the precursor's m/z less that calculated for this ion of the formula, in ppm."""
        expected = max(self.adduct.mz(formula.mass), 1.0)
        return (precursor - expected) / expected * 1e6

    def reaches(self, formula: Formula, precursor: float, ppm: float) -> bool:
        """Return whether this ion of a stated formula is within `ppm` of the precursor.

        It is false for `only_inner_salts`. A formula that is stated with [M]+ is the cation's, so the bare
        ion covers that case.
        """
        return not self.only_inner_salts and abs(self.ppm_error(formula, precursor)) <= ppm


@dataclass(frozen=True, eq=False)
class CandidateIon:
    """A candidate structure as one of the query's ions."""

    candidate: Candidate
    ion: Ion
    ppm_error: float
    log_odds: float

    @property
    def mass_log_odds(self) -> float:
        """The log odds, 0 or negative, that a listed candidate gets for missing the precursor."""
        return self.log_odds - self.ion.log_odds


def stated_ions(adduct: Adduct) -> list[Ion]:
    """Return the ions that a file may mean by this adduct. [M+H]+ also admits permanent cations as [M]+."""
    if adduct.is_bare:
        # [M]+ is written for permanent cations, those stored as inner salts too, and for radical ions.
        inner = [Ion(protonated(adduct.charge), only_inner_salts=True)] if adduct.charge > 0 else []
        return [Ion(adduct, adduct.charge), *inner, Ion(adduct, 0, math.log(_RADICAL_ODDS))]
    if adduct.change and adduct.molecules == 1 and adduct.change == HYDROGEN * adduct.change["H"]:
        # [M-2H]- implies a cation. Programs write [M+H]+ by default, also for what is an ion already.
        implied = adduct.charge - adduct.change["H"]
        return [Ion(adduct), Ion(adduct, implied) if implied else Ion(bare(adduct.charge), adduct.charge)]
    return [Ion(adduct)]


def default_ions(ion_odds: IonOdds, signs: Sequence[int], charges: Sequence[int] = (1,)) -> list[Ion]:
    """Return the ions to try where the adduct is unknown, for these polarities and sizes of charge.

    They are the model's adducts for a charge of 1, multiply protonated or deprotonated molecules for a higher
    one, and permanent ions for every charge.
    """
    ions = []
    for sign in signs:
        for size in charges:
            if size == 1:
                ions += [
                    Ion(adduct, 0, math.log(odds)) for adduct, odds in ion_odds.items() if adduct.sign == sign
                ]
            log_odds = 0.0 if size == 1 or 1 not in charges else math.log(_RARE_ION_ODDS)
            ions += [Ion(protonated(sign * size), 0, log_odds)] if size > 1 else []
            ions.append(Ion(bare(sign * size), sign * size, log_odds))
    return ions


def named_ions(adducts: Sequence[Adduct], ion_odds: IonOdds) -> list[Ion]:
    """Return the ions for the adducts that a user names, each with the model's prior odds.

    An adduct that the model lacks counts as rare. [M]+ keeps the odds that it has when a file states it.
    """
    ions: dict[tuple[Adduct, int], Ion] = {}
    for adduct in adducts:
        log_odds = 0.0 if adduct.is_bare else math.log(ion_odds.get(adduct, _RARE_ION_ODDS))
        for ion in stated_ions(adduct):
            if not (ion.only_inner_salts and ion.adduct in adducts):
                ions.setdefault((ion.adduct, ion.own_charge), replace(ion, log_odds=ion.log_odds + log_odds))
    return list(ions.values())


def search_by_mass(
    databases: DatabaseSet, ions: Sequence[Ion], precursor: float, ppm: float
) -> list[CandidateIon]:
    """Return the databases' structures within `ppm` of the precursor, once for each ion that fits."""
    matches = []
    for ion in ions:
        found = databases.within(*ion.mass_range(precursor, ppm), ion.own_charge)
        matches += _for_each_formula(found, partial(_if_fitting, [ion], precursor, ppm), ion.only_inner_salts)
    return matches


def match_listed(
    candidates: Iterable[Candidate], ions: Sequence[Ion], precursor: float, ppm: float
) -> list[CandidateIon]:
    """Return every candidate as each ion that is within `ppm` of the precursor, or else as the nearest.

    No candidate is dropped. One that misses the precursor gets a `mass_log_odds`.
    """

    def nearest(candidate: Candidate) -> list[CandidateIon]:
        options = _if_fitting(ions, precursor, ppm, candidate) or [
            _as_ion(candidate, _last_resort(candidate.structure, ions[0]), precursor, ppm)
        ]
        within = [option for option in options if abs(option.ppm_error) <= ppm]
        return within or [min(options, key=lambda option: abs(option.ppm_error))]

    return _for_each_formula(candidates, nearest, any(ion.only_inner_salts for ion in ions))


def _for_each_formula(
    candidates: Iterable[Candidate],
    match: Callable[[Candidate], list[CandidateIon]],
    inner_salts_differ: bool,
) -> list[CandidateIon]:
    """Apply `match` to all candidates. Isomers form the same ions, so it sees only the first of them."""
    matches, known = [], {}
    for candidate in candidates:
        structure = candidate.structure
        key = structure.formula, structure.charge, inner_salts_differ and structure.is_inner_salt
        if key not in known:
            known[key] = match(candidate)
        matches += [
            CandidateIon(candidate, isomer.ion, isomer.ppm_error, isomer.log_odds) for isomer in known[key]
        ]
    return matches


def _if_fitting(
    ions: Sequence[Ion], precursor: float, ppm: float, candidate: Candidate
) -> list[CandidateIon]:
    return [_as_ion(candidate, ion, precursor, ppm) for ion in ions if ion.fits(candidate.structure)]


def _last_resort(structure: Structure, first: Ion) -> Ion:
    """Return an ion for a listed structure that fits none of those tried.

    An example is a permanent cation in negative mode.
    """
    same_sign = structure.charge * first.adduct.sign > 0
    adduct = bare(structure.charge) if same_sign else first.adduct
    return Ion(adduct, structure.charge, math.log(_RARE_ION_ODDS))


def _as_ion(candidate: Candidate, ion: Ion, precursor: float, ppm: float) -> CandidateIon:
    error = ion.ppm_error(candidate.structure.formula, precursor)
    return CandidateIon(
        candidate, ion, error, ion.log_odds - _MASS_MISS_COST * math.log(max(1.0, abs(error) / ppm))
    )
