"""From likely pairs to groups of features that are each one compound.

Isotopologues are assigned first, then adducts, and then in-source fragments. Two features of the same ion
stay apart, as they may be isomers. A row is a feature's index in its `FileRun`, and a position is its index
among all features of the input.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.formula import Formula
from mkl_sop.study.links import (
    ISOTOPE_STEPS,
    LEAST_LOG_ODDS,
    Links,
    adduct_links,
    against_a_part,
    fragment_links,
    isotope_links,
    learn_time_scale,
    likely_links,
)
from mkl_sop.study.pair_evidence import PairEvidence


class Relation(StrEnum):
    """What a feature is to the other features of its compound."""

    ADDUCT = "another ion"
    ISOTOPOLOGUE = "isotopologue"
    FRAGMENT = "in-source fragment"


class Join(NamedTuple):
    """Why a feature is in its group."""

    relation: Relation
    partner: str
    """The id of the feature that it is linked to."""
    evidence: str
    log_odds: float
    """The log odds of the join, against the feature being a listed compound of its own."""


@dataclass(frozen=True, slots=True)
class Member:
    """A feature's place in its group."""

    position: int
    """Its index among all features of the input."""
    relation: Relation = Relation.ADDUCT
    parent: int | None = None
    """The position of the feature that it is an isotopologue or a fragment of."""
    adduct: Adduct | None = None
    """Its likeliest adduct, where other adducts of the group show it."""
    isotope_shift: float = 0.0
    """An isotopologue's m/z less its parent's."""
    charge: int = 1
    """The lowest charge that the isotope shift implies."""
    join: Join | None = None
    declined: Join | None = None
    """A join that a feature's own name has outweighed."""
    as_adduct: "Member | None" = None
    """The member as an adduct beside its parent, in case that parent proves to be no in-source fragment."""
    other_polarity: Join | None = None
    """The join of its whole group to one of the other polarity."""

    @property
    def daltons(self) -> int:
        """The isotope shift as a nominal mass, such as 1 for M+1. It is 0 for other kinds of member."""
        return round(self.isotope_shift * self.charge)

    @property
    def reason(self) -> str:
        """The join in words, with its relation, partner and evidence, or "" without a join."""
        return f"{join.relation} of {join.partner}: {join.evidence}" if (join := self.join) else ""

    def with_other_polarity(self) -> "Member":
        """Return the member with its join to the other polarity, if it has one, in place of its own join."""
        return replace(self, join=self.other_polarity or self.join)

    def alone(self) -> "Member":
        """Return the member as a compound of its own, which keeps only the join that it declined."""
        return Member(self.position, declined=self.declined)


def group_ions(evidence: PairEvidence) -> Iterator[list[Member]]:
    """Yield the run's features in groups of one compound each. In a group, a member follows its parent."""
    run = evidence.run
    learn_time_scale(evidence)
    of_adducts = likely_links(adduct_links, evidence, run.ion_log_probabilities)
    derived = _isotopologues(evidence, of_adducts)
    is_free = np.ones(len(run.ids), bool)
    is_free[list(derived)] = False
    groups = _adduct_groups(
        evidence, of_adducts.select(is_free[of_adducts.rows] & is_free[of_adducts.parents])
    )
    derived |= _fragments(evidence, likely_links(partial(fragment_links, is_free=is_free), evidence), groups)
    children = defaultdict(list)
    for row in sorted(derived):
        children[derived[row].parent].append(derived[row])
    for row, position in enumerate(run.positions.tolist()):
        adducts = groups.get(row) or {row: Member(position)}
        if row == min(adducts) and row not in derived:
            members = [adducts[own] for own in sorted(adducts)]
            for member in members:
                members += children.pop(member.position, [])
            yield members


def _strongest_first(links: Links) -> list[int]:
    return list(np.lexsort((links.parents, links.rows, -links.log_odds)).tolist())


def _joins(evidence: PairEvidence, links: Links, chosen: list[int], relation: Relation) -> list[Join]:
    texts = evidence.described(links.rows[chosen], links.parents[chosen], links.shares[chosen])
    of_mass, log_odds = "mass difference", links.log_odds[chosen]
    if relation == Relation.FRAGMENT:
        of_mass = "a peak of its spectrum"
        log_odds = np.minimum(log_odds, against_a_part(evidence, links.select(np.array(chosen, int))))
    return [
        Join(
            relation,
            evidence.run.ids[links.parents[link]],
            f"{of_mass}, {text}",
            odds,
        )
        for link, text, odds in zip(chosen, texts, log_odds.tolist(), strict=True)
    ]


def _isotopologues(evidence: PairEvidence, of_adducts: Links) -> dict[int, Member]:
    """Return the isotopologues by row, each with its best parent, which may be an isotopologue itself."""
    links, positions = likely_links(isotope_links, evidence), evidence.run.positions.tolist()
    # Being an adduct is a rival explanation, unless the partner is just another isotopologue.
    rivals, as_adduct = of_adducts.select(~np.isin(of_adducts.parents, links.rows)), np.zeros(len(positions))
    np.maximum.at(
        as_adduct, rivals.rows, rivals.log_odds + evidence.run.ion_log_probabilities[rivals.parent_kinds]
    )
    links = links.select(links.log_odds > as_adduct[links.rows])
    link_of: dict[int, int] = {}
    for link in _strongest_first(links):
        row, ancestor = int(links.rows[link]), int(links.parents[link])
        while ancestor in link_of:
            ancestor = int(links.parents[link_of[ancestor]])
        if row not in link_of and ancestor != row:
            link_of[row] = link
    members, joins = {}, _joins(evidence, links, list(link_of.values()), Relation.ISOTOPOLOGUE)
    for (row, link), join in zip(link_of.items(), joins, strict=True):
        shift, charge, _ = ISOTOPE_STEPS[links.kinds[link]].tolist()
        parent = positions[links.parents[link]]
        members[row] = Member(positions[row], Relation.ISOTOPOLOGUE, parent, None, shift, round(charge), join)
    return members


def _adduct_groups(evidence: PairEvidence, links: Links) -> dict[int, dict[int, Member]]:
    """For each grouped row, its group's members by row.

    Every member is linked to one central ion, so no chain of chance pairs can join two compounds. The
    likeliest group takes its features first, and the others are judged again without those.
    """
    run, around = evidence.run, defaultdict(list)
    for link in _strongest_first(links):
        around[int(links.parent_kinds[link])].append(link)
    groups: dict[int, dict[int, Member]] = {}

    def best_group(centre: int) -> tuple[float, int, list[int]]:
        """Return the group's log odds, negated for the heap, its central ion and its links.

        It has at most one link for each feature and for each adduct.
        """
        rows, adducts, chosen = {run.ion_rows[centre]}, {run.ion_adducts[centre]}, []
        for link in around[centre] if run.ion_rows[centre] not in groups else ():
            row, adduct = links.rows[link], run.ion_adducts[links.kinds[link]]
            if row not in groups and row not in rows and adduct not in adducts:
                rows.add(row)
                adducts.add(adduct)
                chosen.append(link)
        return -float(run.ion_log_probabilities[centre] + links.log_odds[chosen].sum()), centre, chosen

    heap = list(map(best_group, around))
    heapq.heapify(heap)
    accepted = []
    while heap and -heap[0][0] > LEAST_LOG_ODDS:
        _, centre, chosen = heapq.heappop(heap)
        if (now := best_group(centre))[2] != chosen:
            heapq.heappush(heap, now)
            continue
        group: dict[int, Member] = {}
        for ion in (centre, *links.kinds[chosen].tolist()):
            row = int(run.ion_rows[ion])
            group[row] = Member(int(run.positions[row]), adduct=run.adducts[run.ion_adducts[ion]])
            groups[row] = group
        accepted.append(chosen)
    # The central ion gives the evidence of its strongest link as its own reason.
    backwards = replace(links, rows=links.parents, parents=links.rows)
    for directed, chosen in (
        (links, [link for own in accepted for link in own]),
        (backwards, [own[0] for own in accepted]),
    ):
        joins = _joins(evidence, directed, chosen, Relation.ADDUCT)
        for row, join in zip(directed.rows[chosen].tolist(), joins, strict=True):
            groups[row][row] = replace(groups[row][row], join=join)
    return groups


def _fragments(
    evidence: PairEvidence, links: Links, groups: dict[int, dict[int, Member]]
) -> dict[int, Member]:
    """Return the in-source fragments by row.

    A fragment may lose water in turn, but an ion that forms adducts is a compound of its own.
    """
    positions = evidence.run.positions.tolist()
    link_of: dict[int, int] = {}
    for link in _strongest_first(links):
        row = int(links.rows[link])
        if row not in link_of and links.parents[link] not in groups.get(row, ()):
            link_of[row] = link
    members = {}
    joins = dict(
        zip(link_of, _joins(evidence, links, list(link_of.values()), Relation.FRAGMENT), strict=True)
    )
    for row, link in link_of.items():
        group = groups.get(row) or {row: Member(positions[row])}
        is_heaviest = row == max(group, key=lambda own: evidence.run.mz[own])
        if is_heaviest and not any(_gains_atoms(member.adduct) for member in group.values()):
            for lighter in group.keys() - {row}:
                members[lighter] = _as_fragment(group[lighter], positions[row], joins[row])
            members[row] = Member(
                positions[row], Relation.FRAGMENT, positions[links.parents[link]], join=joins[row]
            )
    return members


def _as_fragment(adduct: Member, parent: int, of_parent: Join) -> Member:
    """Return a group's lighter ion as a fragment of its heaviest, with a join no surer than `of_parent`."""
    join = adduct.join and adduct.join._replace(log_odds=min(adduct.join.log_odds, of_parent.log_odds))
    return Member(adduct.position, Relation.FRAGMENT, parent, join=join, as_adduct=adduct)


def _gains_atoms(adduct: Adduct | None) -> bool:
    """Return whether the adduct is a multimer or adds atoms other than hydrogen.

    [M+NH4]+ does not count: beside [M+H]+, it may as well be a fragment beside its loss of ammonia.
    """
    if adduct is None or str(adduct) == "[M+NH4]+":
        return False
    gained = (adduct.change or Formula()).atoms
    return adduct.molecules > 1 or any(count > 0 for symbol, count in gained if symbol != "H")
