"""All of a study's features in groups: within each run, and then across the two polarities."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.study.grouping import Member, group_ions
from mkl_sop.study.mass_calibration import MassCalibration
from mkl_sop.study.observations import Observations
from mkl_sop.study.pair_evidence import PairEvidence
from mkl_sop.study.polarities import GroupedRun, of_one_sample_set, pair_groups

CalibratedMembers: TypeAlias = tuple[list[Member], MassCalibration]
"""The ions of one compound in one run, with that run's mass calibration."""


def group_study(
    observations: Observations, count: int, settings: SearchSettings, described: list[dict[str, Any]]
) -> Iterator[list[CalibratedMembers]]:
    """Calibrate and group each run, and yield each compound's ions in one polarity or in both.

    `count` is the number of features. A feature that is in no run is yielded as a compound of its own. What
    run.json says about each run's calibration is appended to `described`.
    """
    runs, grouped, is_left = list(observations.runs()), list[GroupedRun](), np.ones(count, bool)
    compounds: list[dict[int, list[CalibratedMembers]]] = []
    for run in runs:
        calibration = MassCalibration.of(run.errors)
        described.append(
            {"run": run.name, "polarity": polarity_of(run.sign), "confident_hits": len(run.errors)}
            | asdict(calibration)
            | {"advice": calibration.advice(settings)}
        )
        is_left[run.positions] = False
        sigma_ppm = calibration.precursor_sigma(settings)
        groups = list(group_ions(PairEvidence(run, sigma_ppm, settings.fragment_ppm)))
        grouped.append(
            GroupedRun(
                run, groups, calibration.precursors.offset if calibration.precursors else 0.0, sigma_ppm
            )
        )
        compounds.append({place: [(members, calibration)] for place, members in enumerate(groups)})
    for positive, negative in of_one_sample_set(runs):
        for of_positive, of_negative, members in pair_groups(grouped[positive], grouped[negative]):
            ((_, calibration),) = compounds[negative].pop(of_negative)
            compounds[positive][of_positive].append((members, calibration))
    yield from (compound for of_run in compounds for compound in of_run.values())
    yield from ([([Member(position)], MassCalibration())] for position in np.flatnonzero(is_left).tolist())
