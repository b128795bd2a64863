"""One answer for a group of related ions, from the rankings that they got alone.

A candidate must explain every adduct of the group, so the scores settle the neutral mass and the ions too.
Isotopologues and in-source fragments take the answer, and add nothing to it.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import Formula
from mkl_sop.chem.ions import DEFAULT_ION_ODDS
from mkl_sop.ranking.evidence import Hypothesis
from mkl_sop.ranking.formulas import RankedFormula, with_probabilities
from mkl_sop.ranking.levels import level_of_feature
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.ranking.scoring import SCORE_DECIMALS, Hit
from mkl_sop.search.ions import CandidateIon, Ion
from mkl_sop.search.query import Query
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.isotopologues import Isotopologue
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.study.grouping import Member, Relation

Key = TypeVar("Key", bound=Hashable)
Molecule: TypeAlias = tuple[Formula, int]
"""A formula with its own charge."""
# Spectra of one compound tend to mislead in the same way. With this correlation, five count as 2.3.
_CORRELATION = 0.3
_LEAST_WEIGHT = 0.05
_UNEXPLAINED_SHARE, _UNEXPLAINED_LOG_ODDS = 0.34, -10.0


@dataclass(frozen=True, eq=False)
class RankedIon:
    member: Member
    query: Query
    """For a feature that could not be ranked, one without peaks."""
    ranking: Ranking
    ions: Sequence[Ion]
    """All that it may be."""


def pool(group: Sequence[RankedIon], fragment_ppm: float) -> list[list[RankedIon]]:
    """The group as one compound, but for any ions that its answer cannot give. Those stay alone.

    Each ion gets its compound's ranking, and the main ion comes first.
    """
    if len(group) == 1:
        return [list(group)]
    pooled = _Pool(group, fragment_ppm)
    if stray := pooled.stray():
        leaving = [replace(stray, member=Member(stray.member.position))]
        for ion in group:
            if any(ion.member.parent == parent.member.position for parent in leaving):
                leaving.append(ion)
        gone = {ion.member.position for ion in leaving}
        staying = [ion for ion in group if ion.member.position not in gone]
        if sum(ion.member.parent is None for ion in staying) == 1:
            staying[0] = replace(staying[0], member=Member(staying[0].member.position))
        return [*pool(staying, fragment_ppm), *pool(leaving, fragment_ppm)]
    return [pooled.compound()]


class _Pool:
    def __init__(self, group: Sequence[RankedIon], fragment_ppm: float) -> None:
        self._fragment_ppm = fragment_ppm
        self._group = {ion.member.position: ion for ion in group}
        self._adducts = [ion for ion in group if ion.member.relation == Relation.ADDUCT]
        self._ion_as = cache(self._find_ion)
        self._query_of = cache(self._monoisotopic_query)
        self._hypothesis = cache(self._annotated)
        self._own_hits = {
            ion: {hit.structure.tautomer_key: hit for hit in ion.ranking.hits} for ion in self._adducts
        }
        self._own_formulas = {
            ion: {_molecule(formula.hypothesis): formula for formula in reversed(ion.ranking.formulas)}
            for ion in self._adducts
        }
        self._own_hypotheses = {
            ion: {_molecule(own): own for own in reversed(ion.ranking.hypotheses)} for ion in self._adducts
        }
        self._listed = {key: hit for hits in reversed(self._own_hits.values()) for key, hit in hits.items()}
        molecules = {key: _molecule(hit.hypothesis) for key, hit in self._listed.items()}
        self._scores = self._pooled(
            self._own_hits, molecules.__getitem__, lambda key: self._listed[key].structure.inchikey
        )
        self._formula_scores = self._pooled(self._own_formulas, lambda molecule: molecule, str)
        self._sizes = Counter(molecules[key] for key in self._scores)
        self._answers = [*(molecules[key] for key in list(self._scores)[:1]), *list(self._formula_scores)[:1]]

    def _pooled(
        self,
        lists: Mapping[RankedIon, Mapping[Key, Hit | RankedFormula]],
        molecule_of: Callable[[Key], Molecule],
        name_of: Callable[[Key], str],
    ) -> dict[Key, float]:
        """The scores, best first. An exporter may misname an ion, so a few may stay unexplained."""
        ions_of = {
            key: [self._ion_as(ion, molecule_of(key)) for ion in lists]
            for key in dict.fromkeys(key for listed in lists.values() for key in listed)
        }
        keys = [key for key, ions in ions_of.items() if ions.count(None) <= _UNEXPLAINED_SHARE * len(ions)]
        totals, spectra = np.zeros(len(keys)), 0.0
        for place, listed in enumerate(lists.values()):
            scored = [listed[key] for key in keys if key in listed]
            lowest = min((own.score for own in scored), default=0.0)
            # A spectrum that the formulas explain poorly is weak or mixed, and counts for less.
            weight = max([_LEAST_WEIGHT, *(own.hypothesis.fit for own in scored)]) if scored else 1.0
            spectra += weight * bool(scored)
            for row, key in enumerate(keys):
                odds = ion.log_odds if (ion := ions_of[key][place]) else _UNEXPLAINED_LOG_ODDS
                totals[row] += weight * (listed[key].score if key in listed else lowest + odds)
        divisor = 1 + (spectra - 1) * _CORRELATION if spectra > 1 else spectra or 1
        totals = (totals / divisor).round(SCORE_DECIMALS)
        return dict(
            sorted(zip(keys, totals.tolist(), strict=True), key=lambda pair: (-pair[1], name_of(pair[0])))
        )

    def _find_ion(self, ranked: RankedIon, molecule: Molecule) -> Ion | None:
        """As which ion the molecule gives this feature, if it can."""
        member, query, (formula, charge) = ranked.member, ranked.query, molecule
        if member.parent is None:
            # A listed candidate is ranked even where it misses the precursor.
            if len(self._adducts) == 1 and (own := self._own_hypotheses[ranked].get(molecule)):
                return own.ion
            fitting = (
                ion
                for ion in ranked.ions
                if ion.own_charge == charge
                and abs(ion.ppm_error(formula, query.precursor_mz)) <= query.ppm
                and ion.adduct.ion_formula(formula).is_physical
            )
            return max(fitting, key=lambda ion: (not ion.only_inner_salts, ion.log_odds), default=None)
        parent = self._ion_as(self._group[member.parent], molecule)
        if parent is None or member.relation == Relation.ISOTOPOLOGUE:
            return parent
        peak = Peaks(np.array([query.precursor_mz]), np.ones(1))
        found = annotate(peak, formula, charge, parent.adduct, self._fragment_ppm)
        if np.isnan(found.peak_errors[0]):
            return None
        fragment = Formula.from_row(found.peak_elements, found.peak_counts[0])
        return Ion(Adduct(fragment - formula, parent.adduct.sign), charge)

    def stray(self) -> RankedIon | None:
        """The first ion that the best structure or the best formula cannot give."""
        strays = (
            ion
            for ion in self._group.values()
            if not all(self._ion_as(ion, answer) for answer in self._answers)
        )
        return next(strays, None)

    def compound(self) -> list[RankedIon]:
        group = list(self._group.values())
        self._scores = {
            key: score
            for key, score in self._scores.items()
            if self._explains_adducts(_molecule(self._listed[key].hypothesis))
        }
        self._formula_scores = {
            key: score for key, score in self._formula_scores.items() if self._explains_adducts(key)
        }
        rankings = {ion: self._ranking(ion) for ion in group}
        first = next(iter(self._scores), None)
        # Only an ion that was scored for the first hit can say how sure that is.
        scored = [ion for ion in self._adducts if first in self._own_hits[ion]]
        main = min(scored or self._adducts, key=lambda ion: _weakness(ion, rankings[ion]))
        own = rankings[main]
        rankings[main] = Ranking.rated(own.hits, own.formulas, own.rankers, own.query)
        ions = [replace(main, member=self._settled(main.member), ranking=rankings[main])]
        for ion in (ion for ion in group if ion is not main):
            ranking = replace(rankings[ion], confidences=rankings[main].confidences, main_ion=rankings[main])
            ions.append(replace(ion, member=self._settled(ion.member), ranking=ranking))
        return ions

    def _explains_adducts(self, molecule: Molecule) -> bool:
        return all(self._ion_as(ion, molecule) for ion in self._adducts)

    def _settled(self, member: Member) -> Member:
        """An isotopologue with the adduct of its monoisotopic ion, and its distance from that."""
        if member.relation != Relation.ISOTOPOLOGUE or member.parent is None:
            return member
        parent = self._settled(self._group[member.parent].member)
        shift, daltons = member.isotope_shift + parent.isotope_shift, member.daltons + parent.daltons
        return replace(member, adduct=parent.adduct, isotope_shift=shift, daltons=daltons)

    def _monoisotopic_query(self, ion: RankedIon) -> Query:
        member = self._settled(ion.member)
        if member.relation != Relation.ISOTOPOLOGUE or ion.query.isotopologue:
            return ion.query
        is_all_carbon = member.isotope_shift > member.daltons
        heavy = Isotopologue(member.daltons, 0) if is_all_carbon else Isotopologue.heavier_by(member.daltons)
        return replace(
            ion.query,
            precursor_mz=ion.query.precursor_mz - member.isotope_shift,
            isotopologue=heavy if member.daltons > 0 else None,
            isotopes=(),
        )

    def _annotated(self, ion: RankedIon, molecule: Molecule) -> Hypothesis | None:
        if own := self._own_hypotheses.get(ion, {}).get(molecule):
            return own
        found = self._ion_as(ion, molecule)
        return Hypothesis(self._query_of(ion), molecule[0], found, self._fragment_ppm) if found else None

    def _ranking(self, ion: RankedIon) -> Ranking:
        """The compound's hits and formulas as this ion. A fragment's hits end at one that cannot give it."""
        own_hits, own_formulas = self._own_hits.get(ion, {}), self._own_formulas.get(ion, {})
        # Scores keep their usual size: the first hit gets the best of the scores that the ion had.
        best = max((own_hits[key].score for key in self._scores if key in own_hits), default=0.0)
        shift, hits = best - max(self._scores.values(), default=0.0), []
        for key, pooled in self._scores.items():
            if (hit := own_hits.get(key) or self._borrowed(ion, self._listed[key])) is None:
                break
            score = round(pooled + shift, SCORE_DECIMALS)
            hits.append(replace(hit, terms=hit.terms | {"related_ions": score - hit.score}, score=score))
        formulas = [
            (
                hypothesis,
                self._sizes[molecule],
                own_formulas[molecule].terms if molecule in own_formulas else {},
                score,
            )
            for molecule, score in self._formula_scores.items()
            if (hypothesis := self._hypothesis(ion, molecule))
        ]
        rankers = max((other.ranking.rankers for other in self._adducts), key=len)
        return Ranking(
            hits, with_probabilities(formulas), None, ion.ranking.rankers or rankers, self._query_of(ion)
        )

    def _borrowed(self, ion: RankedIon, listed: Hit) -> Hit | None:
        """Another ion's candidate, without any score of its own."""
        if (hypothesis := self._hypothesis(ion, _molecule(listed.hypothesis))) is None:
            return None
        found = hypothesis.ion
        candidate = CandidateIon(listed.candidate_ion.candidate, found, hypothesis.ppm_error, found.log_odds)
        return Hit(candidate, hypothesis, {}, 0.0, math.nan, False)


def _molecule(hypothesis: Hypothesis) -> Molecule:
    return hypothesis.formula, hypothesis.ion.own_charge


def _weakness(ion: RankedIon, ranking: Ranking) -> tuple[str, float, float]:
    """The main ion has the best level, then the commonest adduct, then the best fit."""
    adduct, fit = next(((own.ion.adduct, own.fit) for own in ranking.hypotheses), (ion.member.adduct, 0.0))
    return level_of_feature(ranking, 0.0), -DEFAULT_ION_ODDS.get(adduct, 0.0) if adduct else 0.0, -fit
