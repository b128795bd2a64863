"""Where the suspects of a query's mass stand in its ranking. They never change a score."""

from collections.abc import Iterable
from dataclasses import dataclass

from mkl_sop.ranking.scoring import Hit
from mkl_sop.search.query import Query
from mkl_sop.search.suspects import SuspectIon
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind


@dataclass(frozen=True)
class SuspectHit:
    """A suspect that has a feature's mass, with its places among the hits and its retention time error."""

    ion: SuspectIon
    places: list[int]
    """The places of the hits that are this suspect, or have its formula or mass."""
    rt_error: float | None
    """The feature's time less the listed one, in seconds."""
    is_in_time: bool
    """Whether the error is within the retention time window, or either time is unknown."""
    is_displaced: bool = False
    """The feature has its mass, but was joined to a compound that the suspect cannot be."""


def locate_suspects(
    ions: Iterable[SuspectIon], query: Query, hits: list[Hit], rt_window: float
) -> list[SuspectHit]:
    """Return each suspect once, as the ion that ranks best among the hits. `rt_window` is in seconds."""
    located = []
    for ion in ions:
        time, listed = query.retention_time, ion.suspect.retention_time
        error = None if time is None or listed is None else round(time - listed, 3)
        places = [place for place, hit in enumerate(hits) if _is_suspect(hit, ion)]
        # A structure that is no hit was ruled out by a stated formula or by --elements.
        if places or not ion.suspect.candidate:
            located.append(SuspectHit(ion, places, error, error is None or abs(error) <= rt_window))
    best: dict[int, SuspectHit] = {}
    for suspect in sorted(located, key=lambda suspect: (*suspect.places[:1], len(hits))):
        best.setdefault(suspect.ion.suspect.number, suspect)
    return list(best.values())


def _is_suspect(hit: Hit, ion: SuspectIon) -> bool:
    suspect = ion.suspect
    if suspect.is_labelled or (ion.adduct and hit.formula_ion.ion.adduct != ion.adduct):
        return False
    if suspect.candidate:
        return hit.structure.is_same_compound(suspect.candidate.structure)
    return suspect.formula is None or hit.structure.has_formula(suspect.formula)


def doubts_about_suspects(suspects: Iterable[SuspectHit]) -> list[FeatureWarning]:
    """Return a warning for each suspect that is the first hit, but is listed at another retention time."""
    return [
        FeatureWarning(
            WarningKind.SUSPECT_TIME,
            f"the suspect {suspect.ion.suspect.label} is listed at {time / 60:.2f} min, "
            f"but this feature elutes at {(time + (suspect.rt_error or 0)) / 60:.2f} min",
        )
        for suspect in suspects
        if 0 in suspect.places
        and not suspect.is_in_time
        and (time := suspect.ion.suspect.retention_time) is not None
    ]
