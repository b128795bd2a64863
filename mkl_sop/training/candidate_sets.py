"""The database structures that training compares its compounds with.

MP-IOKR learns to rank each compound above its candidate set, which a `CandidateRule` draws. With the rule
`none` it is IOKR, but with λ selected as for MP-IOKR.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from mkl_sop.chem.fingerprints import Fingerprint, FingerprintDefinition
from mkl_sop.chem.structures import Structure, fingerprints_of
from mkl_sop.databases.neighbours import CandidateRule, FormulaIndex
from mkl_sop.databases.sets import DatabaseSet
from mkl_sop.support.parallel import batches, map_tasks

_STRUCTURES_PER_TASK = 500


class TrainingCandidates:
    """Draws candidate sets from the databases, and keeps them for all the folds and methods of one run.

    Structures carry the fingerprint of the first definition. Any others are computed on demand.
    """

    def __init__(
        self, databases: DatabaseSet, definitions: Iterable[FingerprintDefinition], jobs: int | None
    ) -> None:
        self.databases, self.jobs = databases, jobs
        self.definition, *self._others = dict.fromkeys(definitions)
        self._sets: dict[tuple[CandidateRule, str], list[Structure]] = {}
        self._fingerprints: dict[str, list[Fingerprint]] = {}

    @cached_property
    def _index(self) -> FormulaIndex:
        return FormulaIndex(self.databases)

    def sets(self, rule: CandidateRule, structures: Sequence[Structure]) -> list[list[Structure]]:
        """Return the candidate set that the rule draws for each structure."""
        if rule.kind == "none":
            return [[] for _ in structures]
        for structure in structures:
            if (rule, structure.smiles) not in self._sets:
                self._sets[rule, structure.smiles] = rule.draw(self._index, structure)
        return [self._sets[rule, structure.smiles] for structure in structures]

    def fingerprints(
        self, definition: FingerprintDefinition, structures: Sequence[Structure]
    ) -> list[Fingerprint]:
        """Return each structure's fingerprint under one of the definitions that the constructor was given."""
        if definition == self.definition:
            return [structure.fingerprint for structure in structures]
        missing = sorted({structure.smiles for structure in structures} - self._fingerprints.keys())
        tasks = batches(missing, _STRUCTURES_PER_TASK)
        for computed in map_tasks(partial(_compute, self._others), tasks, self.jobs):
            self._fingerprints |= computed
        place = self._others.index(definition)
        return [self._fingerprints[structure.smiles][place] for structure in structures]


def _compute(definitions: Sequence[FingerprintDefinition], batch: list[str]) -> dict[str, list[Fingerprint]]:
    return {smiles: fingerprints_of(smiles, definitions) for smiles in batch}
