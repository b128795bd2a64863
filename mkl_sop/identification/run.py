"""The steps of a run: each feature is ranked alone, and then all are judged together."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from mkl_sop.identification.feature_rows import FeatureRows
from mkl_sop.identification.run_families import RunFamilies
from mkl_sop.identification.run_features import RunFeatures
from mkl_sop.identification.task_runner import TaskRunner
from mkl_sop.identification.tasks import Group, GroupedFeature, RankedAlone
from mkl_sop.ranking.coverage import PRIOR_SHARES, Coverage, Shares
from mkl_sop.results.columns import COMPOUNDS
from mkl_sop.spectra.spectrum import Feature
from mkl_sop.spectra.warnings import COMMON
from mkl_sop.study.across_runs import CalibratedMembers, group_study
from mkl_sop.study.database_share import estimate_shares
from mkl_sop.study.error_rates import NameCount, q_values
from mkl_sop.study.mass_calibration import describe_calibrations
from mkl_sop.study.observations import Observations
from mkl_sop.study.prior import MOST_FEATURES, StudyPrior, learn_prior
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.scratch import Shelf
from mkl_sop.support.text import counted

_Relatives: TypeAlias = Mapping[int, Sequence[tuple[str, str]]]
_CONFIDENCE, _Q_VALUE = map(list(COMPOUNDS.dtypes).index, ("confidence_close", "q_value"))


def annotate_features(
    given: Iterable[Feature], samples: int, runner: TaskRunner, description: dict[str, Any]
) -> Iterator[FeatureRows]:
    """Take the features through all steps of a run, and yield each one's rows in the order of the input.

    Before the first is yielded, `description` gets what run.json says about the mass calibration, the error
    rate and the learned prior.
    """
    monitor, settings = runner.monitor, runner.tasks.search.settings
    description.update(mass_calibration=[], error_rate={}, study_prior={})
    with ExitStack() as scratch:
        features = scratch.enter_context(closing(RunFeatures(given)))
        finished = scratch.enter_context(closing(Shelf[int, FeatureRows]()))
        # Related ions need retention times, and the databases' share needs several rated features.
        is_rated = runner.tasks.gives_confidences
        is_study = settings.study and (features.has_times or (len(features) > 1 and is_rated))
        if is_study:
            # 1. Rank each feature alone.
            ranked = scratch.enter_context(closing(Shelf(runner.rank_alone(features))))

            # 2. Learn which share of the compounds the databases hold, and which kinds of compound.
            prior, shares = _learn_from_run(features, ranked, with_prior=settings.learn_prior)
            description["study_prior"] = asdict(prior) if prior else {}

            # 3. Calibrate the masses, and group the ions of each compound.
            observations = _observations(features, ranked, samples)
            compounds = list(
                group_study(observations, len(features), settings, description["mass_calibration"])
            )
            for text in describe_calibrations(description["mass_calibration"]):
                monitor.notice(text, "mass calibrations")

            # 4. Give each compound one answer, from all its ions.
            study = _Study(features, ranked, shares, prior)
            concluded = runner.conclude(study.groups(compounds, {}), "pooling", len(features))
            label = "Joining related ions" if features.has_times else "Rating the hits"
            finished.update(monitor.track(concluded, label, len(features)))

            # 5. Rank doubtful formulas again, with the surer formulas of their families.
            if is_rated:
                with monitor.step("Comparing the compounds"):
                    relatives = _families(features, finished).sure_relatives()
                    doubtful = (ions for ions in compounds if _has_relatives(ions, relatives))
                    finished.update(
                        runner.conclude(study.groups(doubtful, relatives), "families", len(features))
                    )
        else:
            finished.update(runner.identify(features))

        # 6. Count the names, for the error rate.
        names = _count_names(features, finished)
        if names.compounds:
            description["error_rate"] = names.described(None if is_study else PRIOR_SHARES[Coverage.COMPOUND])

        # 7. Fill in each compound's q-value and family.
        q_value_of, families = q_values(names.confidences.elements()), _families(features, finished)
        for rows in _with_notices_shown(finished, monitor):
            for compound in rows["rows"][COMPOUNDS.name]:
                compound[_Q_VALUE] = q_value_of.get(compound[_CONFIDENCE])
            families.fill_in(rows)
            yield rows


def _learn_from_run(
    features: RunFeatures, ranked: Shelf[int, RankedAlone], *, with_prior: bool
) -> tuple[StudyPrior | None, Shares]:
    """Return the learned prior, if one is wanted and the features are rated, and the databases' shares."""
    coverages = array("d", (value for feature in ranked for value in feature["coverage"] or ()))
    if not (coverages and with_prior):
        return None, estimate_shares(coverages)
    evenly = features.by_mass[:: math.ceil(len(features) / MOST_FEATURES)]
    return learn_prior(filter(None, (ranked[position]["tally"] for position in evenly)))


def _observations(features: RunFeatures, ranked: Shelf[int, RankedAlone], samples: int) -> Observations:
    observations = Observations(len(features), samples)
    for feature, alone in zip(features, ranked, strict=True):
        observations.add(feature, alone["observation"] if features.has_times else None)
    return observations


@dataclass(frozen=True)
class _Study:
    """What the first steps have found, from which a worker gets its part."""

    features: RunFeatures
    ranked: Shelf[int, RankedAlone]
    shares: Shares
    prior: StudyPrior | None

    def groups(self, compounds: Iterable[list[CalibratedMembers]], relatives: _Relatives) -> Iterator[Group]:
        """Yield each compound's features with their rankings."""
        for polarities in compounds:
            yield Group([self._grouped(ions, relatives) for ions in polarities], self.shares, self.prior)

    def _grouped(self, ions: CalibratedMembers, relatives: _Relatives) -> list[GroupedFeature]:
        members, calibration = ions
        return [
            GroupedFeature(
                member,
                self.features[member.position],
                self.ranked[member.position]["ranking"],
                calibration,
                relatives.get(member.position, ()),
            )
            for member in members
        ]


def _has_relatives(polarities: list[CalibratedMembers], relatives: _Relatives) -> bool:
    return any(member.position in relatives for members, _ in polarities for member in members)


def _families(features: RunFeatures, finished: Shelf[int, FeatureRows]) -> RunFamilies:
    return RunFamilies((position, finished[position]) for position in features.by_mass)


def _count_names(features: RunFeatures, finished: Shelf[int, FeatureRows]) -> NameCount:
    names = NameCount()
    for rows in map(finished.__getitem__, features.by_mass):
        if (listed := rows["listed_probability"]) is not None:
            names.add(listed, rows["rows"][COMPOUNDS.name][0][_CONFIDENCE])
    return names


def _with_notices_shown(finished: Iterable[FeatureRows], monitor: Monitor) -> Iterator[FeatureRows]:
    """Yield the rows, and show their notices.

    A common warning is only counted. A rarer kind is shown for its first feature, and then counted.
    """
    common, rarer = Counter[tuple[str, str]](), Counter[str]()
    for rows in finished:
        for text, kind in rows["notices"]:
            if not kind:
                monitor.notice(text, "candidate lists")
            elif kind in COMMON:
                common[text, kind] += 1
            else:
                rarer[kind] += 1
                if rarer[kind] == 1:
                    monitor.notice(text)
        yield rows
    for (text, kind), count in common.items():
        monitor.notice(f"For {counted(count, 'feature')}: {text}", kind)
    for kind, count in rarer.items():
        if count > 1:
            monitor.notice(f"{count:,} features have the warning {kind}. They are in warnings.tsv.")
