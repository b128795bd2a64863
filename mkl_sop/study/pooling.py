"""One answer for a group of related ions, from the tables of hypotheses that they got alone.

A candidate must explain every adduct of the group, so the scores settle the neutral mass and the ions too.
For example, [M+NH4]+ beside [M+H]+ competes with [M+H]+ beside its loss of ammonia. Isotopologues and
in-source fragments take the answer, and add nothing to it.

The main ion gives the compound its id, level and classes. A weak spectrum of background peaks can mislead a
whole group.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple, TypeAlias

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.common_adducts import DEFAULT_ION_ODDS
from mkl_sop.chem.formula import Formula
from mkl_sop.databases.candidates import Candidate
from mkl_sop.ranking.coverage import Shares
from mkl_sop.ranking.evidence import FormulaIon
from mkl_sop.ranking.hypotheses import NONE, HypothesisTable, Kind, blank_table
from mkl_sop.ranking.levels import level_of_feature
from mkl_sop.ranking.ranker import weights_of
from mkl_sop.ranking.ranking import Ranking
from mkl_sop.search.ions import CandidateIon, Ion
from mkl_sop.search.query import Query
from mkl_sop.spectra.annotation import annotate
from mkl_sop.spectra.isotopologues import Isotopologue
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.study.grouping import Member, Relation
from mkl_sop.study.own_names import outweighs
from mkl_sop.study.pooled_scores import Scored, pooled_kinds, pooled_scores
from mkl_sop.study.prior import TERM as PRIOR
from mkl_sop.support.arrays import log_sum

Molecule: TypeAlias = tuple[Formula, int]
"""A formula with its own charge."""


class _Hypothesis(NamedTuple):
    """What a row says about the compound, whichever of its ions the table is of."""

    kind: Kind
    molecule: Molecule | None = None
    tautomer_key: str = ""


@dataclass(frozen=True, eq=False)
class RankedIon:
    """A member of a group, with its query and its ranking."""

    member: Member
    query: Query
    """Its query, which has no peaks if the feature could not be ranked."""
    ranking: Ranking
    ions: Sequence[Ion]
    """All the ions that the feature may be."""


def pool_polarities(
    sides: Sequence[Sequence[RankedIon]], fragment_ppm: float, shares: Shares
) -> list[list[RankedIon]]:
    """Return the compounds of a group that has ions in one polarity or both, as `pool` does.

    The polarities are pooled together only if that gives fewer compounds than pooling each alone.
    """
    apart = [compound for side in sides for compound in pool(side, fragment_ppm, shares)]
    if len(sides) == 1:
        return apart
    joined = (replace(ion, member=ion.member.with_other_polarity()) for side in sides for ion in side)
    together = pool(list(joined), fragment_ppm, shares)
    return together if len(together) < len(apart) else apart


def pool(group: Sequence[RankedIon], fragment_ppm: float, shares: Shares) -> list[list[RankedIon]]:
    """Return the compounds of a group, each as its ions with the pooled ranking and the main ion first.

    The group is one compound, except for ions that its answer cannot give or that keep their own name. Those
    leave with their isotopologues and fragments. `shares` are as for `Ranking.of`.
    """
    if len(group) == 1:
        return [list(group)]
    pooled = _Pool(group, fragment_ppm)
    if stray := pooled.with_own_name() or pooled.stray():
        leaving = [replace(stray, member=stray.member.alone())]
        for ion in group:
            if any(ion.member.parent == parent.member.position for parent in leaving):
                freed = ion.member.as_adduct if ion.member.parent == stray.member.position else None
                leaving.append(replace(ion, member=freed or ion.member))
        gone = {ion.member.position for ion in leaving}
        staying = [ion for ion in group if ion.member.position not in gone]
        if sum(ion.member.parent is None for ion in staying) == 1:
            staying[0] = replace(staying[0], member=staying[0].member.alone())
        return [*pool(staying, fragment_ppm, shares), *pool(leaving, fragment_ppm, shares)]
    return [pooled.compound(shares)]


class _OwnRows:
    """What one ion's table says, by hypothesis. Of several rows that say the same, the best counts.

    The study's prior is kept apart from the scores, so that it counts once however many ions there are.
    """

    def __init__(self, ranking: Ranking) -> None:
        self.table = table = ranking.table
        self.rows: dict[_Hypothesis, int] = {}
        self.scored: dict[Kind, dict[_Hypothesis, Scored]] = {kind: {} for kind in Kind}
        self.priors: dict[_Hypothesis, float] = {}
        self.candidates = {hit.structure.tautomer_key: hit.candidate_ion for hit in ranking.hits}
        self.formula_ions = {_molecule(own): own for own in reversed(ranking.formula_ions)}
        self.formulas = {
            _molecule(own.formula_ion): Scored(own.score, own.formula_ion.fit)
            for own in reversed(ranking.formulas)
        }
        if table:
            scores, fits = table.scores(weights_of(ranking.rankers)), [own.fit for own in table.formula_ions]
            hypotheses = _hypotheses(table)
            if PRIOR in table.terms:
                self.priors = dict(zip(hypotheses, table.terms[PRIOR].tolist(), strict=True))
                scores = scores - table.terms[PRIOR]
            scored = list(map(Scored, scores.tolist(), table.by_formula(fits, 0.0).tolist()))
            for row in np.argsort(scores, kind="stable").tolist():
                hypothesis = hypotheses[row]
                self.rows[hypothesis], self.scored[hypothesis.kind][hypothesis] = row, scored[row]

    def within(self, kept: Mapping[_Hypothesis, float]) -> dict[Kind, list[Scored]]:
        """Return the scores of those of the `kept` hypotheses that this ion has judged, by kind."""
        own = {kind: [scored[key] for key in scored if key in kept] for kind, scored in self.scored.items()}
        # The group rules out untried formulas as it does the tried ones.
        if own[Kind.UNTRIED_FORMULA] and own[Kind.UNKNOWN_STRUCTURE]:
            before, after = (
                log_sum(np.array([scored.score for scored in some]))
                for some in (self.scored[Kind.UNKNOWN_STRUCTURE].values(), own[Kind.UNKNOWN_STRUCTURE])
            )
            own[Kind.UNTRIED_FORMULA] = [Scored(own[Kind.UNTRIED_FORMULA][0].score + after - before, 0.0)]
        return own


class _Pool:
    def __init__(self, group: Sequence[RankedIon], fragment_ppm: float) -> None:
        self._fragment_ppm = fragment_ppm
        self._group = {ion.member.position: ion for ion in group}
        self._adducts = [ion for ion in group if ion.member.relation == Relation.ADDUCT]
        self._ion_as = cache(self._find_ion)
        self._query_of = cache(self._monoisotopic_query)
        self._formula_ion = cache(self._annotated)
        self._own = {ion: _OwnRows(ion.ranking if ion in self._adducts else Ranking()) for ion in group}
        self._rankers = max((ion.ranking.rankers for ion in self._adducts), key=len)
        judged = [self._own[ion] for ion in self._adducts]
        self._listed = {key: ion.candidate for own in reversed(judged) for key, ion in own.candidates.items()}
        self._priors = {key: prior for own in judged for key, prior in own.priors.items()}
        self._scores: dict[Kind, dict[_Hypothesis, float]] = {
            kind: pooled_scores(
                [own.scored[kind] for own in judged], lambda key: self._adducts_as(key.molecule)
            )
            for kind in Kind
            if kind != Kind.UNTRIED_FORMULA
        }
        hits, formulas = (
            self._with_priors(self._scores[Kind.CANDIDATE]),
            pooled_scores([own.formulas for own in judged], self._adducts_as),
        )
        self._hits = sorted(
            hits, key=lambda key: (-hits[key], self._listed[key.tautomer_key].structure.inchikey)
        )
        self._answers = [
            *(key.molecule for key in self._hits[:1] if key.molecule),
            *sorted(formulas, key=lambda molecule: (-formulas[molecule], str(molecule)))[:1],
        ]

    def _with_priors(self, scores: Mapping[_Hypothesis, float]) -> dict[_Hypothesis, float]:
        return {key: score + self._priors.get(key, 0.0) for key, score in scores.items()}

    def _adducts_as(self, molecule: Molecule | None) -> list[Ion | None]:
        return [molecule and self._ion_as(ion, molecule) for ion in self._adducts]

    def _find_ion(self, ranked: RankedIon, molecule: Molecule) -> Ion | None:
        """Return the ion as which the molecule gives this feature, or `None` if it cannot give it."""
        member, query, (formula, charge) = ranked.member, ranked.query, molecule
        if member.parent is None:
            spaced = 1 if query.adduct_is_known else self._spaced_charge(member.position)
            # A listed candidate is ranked even where it misses the precursor.
            if len(self._adducts) == spaced == 1 and (own := self._own[ranked].formula_ions.get(molecule)):
                return own.ion
            fitting = (
                ion
                for ion in ranked.ions
                if ion.own_charge == charge
                and spaced in (1, abs(ion.adduct.charge))
                and abs(ion.ppm_error(formula, query.precursor_mz)) <= query.ppm
                and ion.adduct.ion_formula(formula).is_physical
            )
            return max(fitting, key=lambda ion: (not ion.only_inner_salts, ion.log_odds), default=None)
        parent = self._ion_as(self._group[member.parent], molecule)
        if parent is None or member.relation == Relation.ISOTOPOLOGUE:
            return parent if parent and member.charge in (1, abs(parent.adduct.charge)) else None
        peak = Peaks(np.array([query.precursor_mz]), np.ones(1))
        found = annotate(peak, formula, charge, parent.adduct, self._fragment_ppm)
        if np.isnan(found.peak_errors[0]):
            return None
        fragment = Formula.from_row(found.peak_elements, found.peak_counts[0])
        return Ion(Adduct(fragment - formula, parent.adduct.sign), charge)

    def with_own_name(self) -> RankedIon | None:
        """Return the ion of the weakest join that a feature's own name outweighs, marked as declining it."""
        outweighed = [
            (join.log_odds, place, ion)
            for place, ion in enumerate(self._group.values())
            if (join := ion.member.join)
            and any(outweighs(own.ranking, join, self._answers[:1]) for own in self._at_stake(ion))
        ]
        if not outweighed:
            return None
        *_, weakest = min(outweighed)
        return replace(weakest, member=replace(weakest.member, declined=weakest.member.join))

    def _at_stake(self, ion: RankedIon) -> list[RankedIon]:
        """Return the ions whose names this ion's join can overrule.

        They are the ion itself and, if its isotope shift shows a multiple charge, its monoisotopic ion.
        """
        return [ion, self._monoisotopic(ion.member)[0]] if ion.member.charge > 1 else [ion]

    def stray(self) -> RankedIon | None:
        """Return the first ion that the best structure or the best formula cannot give, or `None`."""
        strays = (
            ion
            for ion in self._group.values()
            if not all(self._ion_as(ion, answer) for answer in self._answers)
        )
        return next(strays, None)

    def compound(self, shares: Shares) -> list[RankedIon]:
        """Return the group's ions with their pooled rankings, the main ion first."""
        scores, group = self._common_scores(), list(self._group.values())
        hits = [key for key in self._hits if key in scores]
        rankings = {
            ion: Ranking.of(self._table(ion, hits, scores), ion.ranking.rankers or self._rankers, shares)
            for ion in group
        }
        # Only an ion that was scored for the answer can say how sure that is.
        judges = [ion for ion in self._adducts if hits and hits[0] in self._own[ion].rows]
        judges = judges or [ion for ion in self._adducts if ion.ranking.table] or self._adducts
        main = min(judges, key=lambda ion: _weakness(ion, rankings[ion]))
        return [
            replace(
                ion,
                member=self._settled(ion.member),
                ranking=rankings[ion] if ion is main else _following(rankings[ion], rankings[main]),
            )
            for ion in sorted(group, key=lambda ion: ion is not main)
        ]

    def _common_scores(self) -> dict[_Hypothesis, float]:
        """The pooled scores of the hypotheses that explain every adduct, all kinds on one scale."""
        by_kind = {
            kind: {key: score for key, score in scores.items() if all(self._adducts_as(key.molecule))}
            for kind, scores in self._scores.items()
        }
        if any(own.scored[Kind.UNTRIED_FORMULA] for own in self._own.values()):
            by_kind[Kind.UNTRIED_FORMULA] = {_Hypothesis(Kind.UNTRIED_FORMULA): 0.0}
            kept = {key: score for scores in by_kind.values() for key, score in scores.items()}
            for kind, total in pooled_kinds([own.within(kept) for own in self._own.values()]).items():
                shift = total - log_sum(np.array(list(by_kind[kind].values())))
                by_kind[kind] = {key: score + shift for key, score in by_kind[kind].items()}
        return self._with_priors({key: score for scores in by_kind.values() for key, score in scores.items()})

    def _monoisotopic(self, member: Member) -> tuple[RankedIon, float]:
        """The ion that it is an isotopologue of, or else itself, and its distance from that in m/z."""
        if member.relation != Relation.ISOTOPOLOGUE or member.parent is None:
            return self._group[member.position], 0.0
        ion, shift = self._monoisotopic(self._group[member.parent].member)
        return ion, shift + member.isotope_shift

    def _spaced_charge(self, position: int) -> int:
        """The charge that the spacing of an ion's isotopologues shows."""
        members = (ion.member for ion in self._group.values())
        return max(own.charge for own in members if self._monoisotopic(own)[0].member.position == position)

    def _settled(self, member: Member) -> Member:
        """Return an isotopologue with its monoisotopic ion's adduct and charge, and its shift from that."""
        light, shift = self._monoisotopic(member)
        if light.member.position == member.position:
            return member
        answered = (self._ion_as(light, answer) for answer in self._answers[:1])
        adduct = next((ion.adduct for ion in answered if ion), light.member.adduct)
        charge = max(self._spaced_charge(light.member.position), abs(adduct.charge) if adduct else 1)
        return replace(member, adduct=light.member.adduct, isotope_shift=shift, charge=charge)

    def _monoisotopic_query(self, ion: RankedIon) -> Query:
        member = self._settled(ion.member)
        if member.relation != Relation.ISOTOPOLOGUE or ion.query.isotopologue:
            return ion.query
        is_all_carbon = member.isotope_shift * member.charge > member.daltons
        heavy = Isotopologue(member.daltons, 0) if is_all_carbon else Isotopologue.heavier_by(member.daltons)
        return replace(
            ion.query,
            precursor_mz=ion.query.precursor_mz - member.isotope_shift,
            isotopologue=heavy if member.daltons > 0 else None,
            isotopes=(),
        )

    def _annotated(self, ion: RankedIon, molecule: Molecule | None) -> FormulaIon | None:
        if molecule is None:
            return None
        if own := self._own[ion].formula_ions.get(molecule):
            return own
        found = self._ion_as(ion, molecule)
        return FormulaIon(self._query_of(ion), molecule[0], found, self._fragment_ppm) if found else None

    def _table(
        self, ion: RankedIon, hits: Sequence[_Hypothesis], scores: Mapping[_Hypothesis, float]
    ) -> HypothesisTable:
        """Return the compound's hypotheses as this ion. The hits end before the first that cannot give it.

        A row keeps the ion's own terms, if it has any, and `related_ions` makes up the rest of its score.
        """
        own, rankers = self._own[ion], ion.ranking.rankers or self._rankers
        hits = list(takewhile(lambda key: self._formula_ion(ion, key.molecule), hits))
        given = {key.molecule: self._formula_ion(ion, key.molecule) for key in (*hits, *scores)}
        formula_ions = {molecule: found for molecule, found in given.items() if found}
        place_of = {molecule: place for place, molecule in enumerate(formula_ions)}
        candidates = [
            own.candidates.get(key.tautomer_key)
            or _as_ion(self._listed[key.tautomer_key], formula_ions[key.molecule])
            for key in hits
        ]
        table = blank_table(
            self._query_of(ion),
            candidates,
            list(formula_ions.values()),
            [place_of[key.molecule] for key in hits],
            sorted({Kind.CANDIDATE, *(key.kind for key in scores)}),
        )
        hypotheses = _hypotheses(table)
        if own.table:
            rows = [own.rows.get(key, NONE) for key in hypotheses]
            table = table.with_terms(
                {name: np.append(column, np.nan)[rows] for name, column in own.table.terms.items()}
            )
        if self._priors:
            table = table.with_terms({PRIOR: np.array([self._priors.get(key, 0.0) for key in hypotheses])})
        pooled = np.array([scores[key] for key in hypotheses])
        # Scores keep their usual size: the first hit gets the best of the scores that the ion had.
        judged = own.scored[Kind.CANDIDATE]
        best = max(
            self._with_priors({key: judged[key].score for key in hits if key in judged}).values(), default=0.0
        )
        if hits:
            is_shifted = (table.kinds == Kind.CANDIDATE) | (Kind.UNTRIED_FORMULA in table.kinds)
            pooled += (best - scores[hits[0]]) * is_shifted
        return table.with_terms({"related_ions": pooled - table.scores(weights_of(rankers))})


def _hypotheses(table: HypothesisTable) -> list[_Hypothesis]:
    """What each row says. The place `NONE` is the last of both lists."""
    molecules = [*map(_molecule, table.formula_ions), None]
    keys = [*(own.candidate.structure.tautomer_key for own in table.candidates), ""]
    rows = zip(table.kinds.tolist(), table.formula_of.tolist(), table.candidate_of.tolist(), strict=True)
    return [_Hypothesis(Kind(kind), molecules[formula], keys[candidate]) for kind, formula, candidate in rows]


def _as_ion(candidate: Candidate, formula_ion: FormulaIon) -> CandidateIon:
    return CandidateIon(candidate, formula_ion.ion, formula_ion.ppm_error, formula_ion.ion.log_odds)


def _following(ranking: Ranking, main: Ranking) -> Ranking:
    """A further ion's ranking, with the probabilities of the compound's main ion."""
    own = {_molecule(formula.formula_ion): formula.formula_ion for formula in ranking.formulas}
    formulas = [
        replace(formula, formula_ion=own[molecule])
        for formula in main.formulas
        if (molecule := _molecule(formula.formula_ion)) in own
    ]
    return replace(ranking, formulas=formulas, confidences=main.confidences, main_ion=main)


def _molecule(formula_ion: FormulaIon) -> Molecule:
    return formula_ion.formula, formula_ion.ion.own_charge


def _weakness(ion: RankedIon, ranking: Ranking) -> tuple[str, float, float]:
    """Return the key whose minimum picks the main ion: best level, then commonest adduct, then best fit."""
    adduct, fit = next(((own.ion.adduct, own.fit) for own in ranking.formula_ions), (ion.member.adduct, 0.0))
    return level_of_feature(ranking, 0.0), -DEFAULT_ION_ODDS.get(adduct, 0.0) if adduct else 0.0, -fit
