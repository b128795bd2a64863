"""Families of compounds with like spectra, as in molecular networking (Watrous et al., PNAS 109, 2012).

An unknown in the family of a named compound is often a modification of it. Each compound is compared by the
spectrum of its main ion. A link is only a hint: many linked compounds are not similar structures, above all
at a low similarity.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import networkx as nx

from mkl_sop.chem.formula import parse_formula
from mkl_sop.chem.mass_shifts import written_change
from mkl_sop.ranking.levels import SURE_FORMULA
from mkl_sop.study.spectral_links import Link

LARGEST_FAMILY = 100
# A path's kinship is the product of its similarities. These are the least for naming a relative, and for
# lending a formula.
_KINSHIP_FOR_A_NAME, _KINSHIP_FOR_A_FORMULA = 0.3, 0.4
_MOST_LENDERS = 3
# In m/z. A relative whose precursor is nearer than this lends no formula.
_LEAST_SHIFT = 0.5


class Compound(NamedTuple):
    """A compound's answer, as far as its family needs it. Text that is not known is empty."""

    id: str
    name: str
    formula: str
    formula_probability: float
    adduct: str
    precursor_mz: float
    neutral_mass: float | None


class FamilyLink(NamedTuple):
    """A link from a compound to a relative. Shift and difference are the compound's less the relative's."""

    feature_id: str
    relative_id: str
    similarity: float
    peaks: int
    mass_shift: float
    difference: str


class Families:
    """The network of a run's compounds, whose connected components are the families.

    A compound is known by its place in `compounds`. The `links` must be in order of similarity, best first,
    so that the weakest are dropped where a family would exceed `LARGEST_FAMILY`.
    """

    def __init__(self, compounds: Sequence[Compound], links: Iterable[Link]) -> None:
        self._compounds = compounds
        self._graph: nx.Graph[int] = nx.Graph()
        for link in _within_limit(links):
            self._graph.add_edge(link.first, link.second, link=link, weight=-math.log(link.similarity))
        families = sorted(
            nx.connected_components(self._graph), key=lambda family: (-len(family), min(family))
        )
        self._family_of = {place: number for number, family in enumerate(families, 1) for place in family}
        self._paths_from_named: dict[int, list[int]] = {}
        if named := [place for place in self._graph if compounds[place].name]:
            self._paths_from_named = nx.multi_source_dijkstra_path(
                self._graph, named, -math.log(_KINSHIP_FOR_A_NAME)
            )

    def described(self, place: int) -> dict[str, int | str | None]:
        """Return the compound's `family_id` and, if it has no name, its `relative` and `relative_id`.

        The relative is the named compound for which the similarities along the path have the highest product.
        """
        described: dict[str, int | str | None] = {"family_id": self._family_of.get(place)}
        own, path = self._compounds[place], self._paths_from_named.get(place)
        if own.name or not path:
            return described
        named = self._compounds[path[0]]
        return described | {"relative": _relation(own, named), "relative_id": named.id}

    def links_of(self, place: int) -> Iterator[FamilyLink]:
        """Yield the compound's links to its direct neighbours, the most similar first."""
        own = self._compounds[place]
        for neighbour, edge in (self._graph.adj.get(place) or {}).items():
            other, link = self._compounds[neighbour], edge["link"]
            shift = round(own.precursor_mz - other.precursor_mz, 4) + 0.0
            yield FamilyLink(own.id, other.id, link.similarity, link.peaks, shift, _difference(own, other))

    def sure_relatives(self, place: int) -> list[tuple[str, str]]:
        """Return the formulas and adducts of the nearest relatives whose formulas are sure.

        The list is empty for a compound that has a name or a sure formula itself. Relatives of the same
        precursor are left out, as an isomer's spectrum would only repeat the compound's own evidence.
        """
        own = self._compounds[place]
        if own.name or own.formula_probability >= SURE_FORMULA or place not in self._graph:
            return []
        nearest = nx.single_source_dijkstra_path_length(self._graph, place, -math.log(_KINSHIP_FOR_A_FORMULA))
        lent = dict.fromkeys(
            (other.formula, other.adduct)
            for other in map(self._compounds.__getitem__, nearest)
            if other.formula_probability >= SURE_FORMULA
            and abs(own.precursor_mz - other.precursor_mz) > _LEAST_SHIFT
        )
        return list(lent)[:_MOST_LENDERS]


def _within_limit(links: Iterable[Link]) -> Iterator[Link]:
    """Yield the links, except those that would join two families into one of more than `LARGEST_FAMILY`."""
    families: nx.utils.UnionFind[int] = nx.utils.UnionFind()
    for link in links:
        first, second = families[link.first], families[link.second]
        if first == second or families.weights[first] + families.weights[second] <= LARGEST_FAMILY:
            families.union(first, second)
            yield link


def _difference(own: Compound, other: Compound) -> str:
    """Return the change from `other`'s formula to `own`'s, such as +H2O, or "" unless both have one."""
    if not (own.formula and other.formula):
        return ""
    return written_change(parse_formula(own.formula) - parse_formula(other.formula))


def _relation(own: Compound, named: Compound) -> str:
    """Describe a compound by its relative, as "riboflavin +CH2" or, with no formula, "riboflavin +14.016"."""
    if own.formula and named.formula:
        return f"{named.name} {change}" if (change := _difference(own, named)) else f"isomer of {named.name}"
    if own.neutral_mass and named.neutral_mass:
        return f"{named.name} {round(own.neutral_mass - named.neutral_mass, 3) + 0.0:+.3f}"
    return f"{named.name} {round(own.precursor_mz - named.precursor_mz, 3) + 0.0:+.3f}"
