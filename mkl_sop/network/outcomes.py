"""The ions that one fragment structure may give: by a hydrogen shift, or by losing a small molecule too.

Stored networks depend on their order.
"""

import numpy as np

from mkl_sop.chem.cleavage import heavy_formula_codes
from mkl_sop.network.graphs import MoleculeGraph
from mkl_sop.support.arrays import Integers
from mkl_sop.support.compiled import compiled

ELEMENTS = ("C", "H", "N", "O")
# The change in C, N and O, then the least and the greatest change in H. Changes are the ion's atoms less
# those that the structure has in the molecule. Further losses reach fragments that three cuts cannot.
_CHANGES = {
    "hydrogen shift": (0, 0, 0, -5, 4),
    "water": (0, 0, -1, -5, -1),
    "carbon monoxide": (-1, 0, -1, -3, 1),
}
OUTCOMES = np.array(
    [
        (carbon, hydrogen, nitrogen, oxygen)
        for carbon, nitrogen, oxygen, least, most in _CHANGES.values()
        for hydrogen in range(least, most + 1)
    ]
)
"""Outcomes × `ELEMENTS`."""
IS_SHIFT = ~OUTCOMES[:, [0, 2, 3]].any(axis=1)
_CODES = OUTCOMES @ heavy_formula_codes(ELEMENTS)


def find_matches(graph: MoleculeGraph, counts: Integers, elements: tuple[str, ...]) -> Integers:
    """Return a row for each way to explain a row of `counts`: the structure, that row, and the outcome.

    `counts` is fragments × `elements`. The result is sorted by fragment structure.
    """
    formulas = counts @ heavy_formula_codes(elements)
    return _match(
        graph.formulas, graph.hydrogens, formulas, counts[:, 1].copy(), _CODES, OUTCOMES[:, 1].copy()
    )


@compiled
def _match(
    structure_formulas: Integers,
    structure_hydrogens: Integers,
    formulas: Integers,
    hydrogens: Integers,
    changes: Integers,
    shifts: Integers,
) -> Integers:
    """Return the rows of `find_matches`.

    Each pair of a fragment and an outcome needs a structure of one formula. Those formulas go into a hash
    table, in which each structure looks up its own.
    """
    size = 64
    while size < 4 * len(formulas) * len(changes):
        size *= 2
    first_in_slot, following = np.full(size, -1, np.int32), np.empty(len(formulas) * len(changes), np.int32)
    wanted = np.empty(len(following), np.uint64)
    for fragment in range(len(formulas)):
        for outcome in range(len(changes)):
            pair = fragment * len(changes) + outcome
            wanted[pair] = np.uint64(formulas[fragment]) - np.uint64(changes[outcome])
            wanted[pair] += np.uint64(hydrogens[fragment] - shifts[outcome])
            slot = wanted[pair] & np.uint64(size - 1)
            following[pair], first_in_slot[slot] = first_in_slot[slot], pair
    found = [(0, 0, 0)][:0]
    for structure in range(len(structure_formulas)):
        code = np.uint64(structure_formulas[structure]) + np.uint64(structure_hydrogens[structure])
        pair = first_in_slot[code & np.uint64(size - 1)]
        while pair >= 0:
            if wanted[pair] == code:
                found.append((structure, pair // len(changes), pair % len(changes)))
            pair = following[pair]
    matches = np.empty((len(found), 3), np.int32)
    for row, match in enumerate(found):
        matches[row, 0], matches[row, 1], matches[row, 2] = match
    return matches
