"""The one training loop, for `train` and for `benchmark` with its comparisons.

A validation set is held out (`validation`). Two networks are trained, one without those compounds and one on
all (`network`). Each polarity then takes three steps:

1. The kernel method is fitted on the compounds that are not held out. The γ_k and IOKR's λ minimise the
   leave-one-out error. MP-IOKR's λ (0.1 to 3) and SOSC's ℓβ (0.001 to 1) are those under which the whole
   score, with refitted weights, makes the validation set's answers likeliest (`selection`).
2. That fit is pruned. The validation set then fits the weights of the score, and after them those of the
   unlisted hypotheses (`tuning`).
3. The kernel method is fitted on all compounds, with the selected λ and γ_k. It is multiplied out into one
   matrix from spectral features to substructures, whose 3 million most important weights are kept and rounded
   to 7 bits (`fitting`).

Steps 1 and 2 use the network that has not seen the validation set.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from mkl_sop.kernels.spectral import KERNELS_WITHOUT_PEAKS
from mkl_sop.libraries.index import ReferenceIndex
from mkl_sop.libraries.library import Example, Library
from mkl_sop.model.model import Model
from mkl_sop.network.network import Network
from mkl_sop.predictors.formula_prior import starter_formula_prior
from mkl_sop.predictors.shared import IonModel, Predictors
from mkl_sop.ranking.evidence import CandidateList
from mkl_sop.ranking.ranker import Ranker
from mkl_sop.search.ions import IonOdds
from mkl_sop.spectra.spectrum import polarity_of
from mkl_sop.support.arrays import Floats
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.parallel import count_jobs
from mkl_sop.training.batches import BatchedLists
from mkl_sop.training.candidate_sets import TrainingCandidates
from mkl_sop.training.description import describe_model, describe_polarity
from mkl_sop.training.fitting import ExactFit, Fit
from mkl_sop.training.ion_model import fit_ion_model, learn_ion_odds
from mkl_sop.training.kernel_cache import KernelCache
from mkl_sop.training.landmark_fit import LandmarkFit
from mkl_sop.training.library_weight import index_of
from mkl_sop.training.memory import most_network_ions, within_memory
from mkl_sop.training.network import NetworkTraining, fragmentation_model, group_by_ion
from mkl_sop.training.parallel_fragments import scored_in_workers
from mkl_sop.training.selection import Selection, select_ridge
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.simulated_fit import SimulatedFit
from mkl_sop.training.start import Start, ValidationNetwork
from mkl_sop.training.sufficiency import trainable
from mkl_sop.training.tuning import LEAST_TO_CALIBRATE, tune
from mkl_sop.training.validation import build_validation_set, held_out_skeletons

LEAST_QUERIES = 10
# Element counts have only a few thousand features, so more landmarks would add little but time.
_CONTROL_LANDMARKS = 3000
# Each thread needs memory of its own, and sparse products are soon limited by memory bandwidth anyway.
_MOST_THREADS = 8


@dataclass(frozen=True, eq=False)
class PolarityTraining:
    """One polarity's training, between the selection and the final fits."""

    sign: int
    cache: KernelCache
    predictors: Predictors
    threads: int
    main: Selection
    control: Selection
    """The same method on element counts alone."""
    variants: list[Selection]

    def fit(self, selection: Selection) -> tuple[Fit, float]:
        """Fit a selected method on all the examples. Returns the fit and its ridge."""
        fit = fit_method(self.cache, selection.settings, selection.gammas, self.threads)
        return fit, selection.ridge or fit.ridges()[0]

    def ranker(self, selection: Selection, fit: Fit, ridge: float) -> Ranker:
        """Return the ranker of a pruned fit, with the selection's weights. The control's uses no peaks."""
        weights = selection.score_weights, selection.unlisted_weights, selection.is_calibrated
        predictors = _without_peaks(self.predictors) if selection is self.control else self.predictors
        return Ranker(fit.predictor(ridge), predictors, *weights, selection.optional_weights)


def train_model(
    library: Library,
    settings: TrainingSettings,
    candidates: TrainingCandidates,
    monitor: Monitor,
    jobs: int | None,
    variants: Sequence[TrainingSettings] = (),
    after_polarity: Callable[[PolarityTraining], None] | None = None,
    *,
    start: Start | None = None,
) -> tuple[Model, ValidationNetwork]:
    """Train a model, and return it with the network that its validation used.

    For each polarity, settings are selected on a validation set, and then all its compounds are fitted. The
    `variants` are selected too. `after_polarity` may fit those, or the control, while the kernel matrices are
    still in memory. The network is trained from nothing, or further from the bundled `start`.
    """
    by_sign, threads = trainable(library, monitor), min(count_jobs(jobs), _MOST_THREADS)
    # Too little memory for either polarity is an error before any long work.
    planned = {
        sign: [within_memory(method, examples, library, monitor) for method in (settings, *variants)]
        for sign, examples in by_sign.items()
    }
    held_out = held_out_skeletons(library.examples, start.for_validation.seen if start else ())
    ions = group_by_ion(library.records)[: most_network_ions(settings, library)]
    networks = NetworkTraining(ions, held_out, start, monitor, jobs)
    # Both networks are trained now, before the kernel matrices take up the memory.
    validation_network, network = networks.for_validation.network, networks.final
    rankers, described, references = {}, {}, index_of(library.records)
    for sign, examples in by_sign.items():
        name, ion_odds = polarity_of(sign), learn_ion_odds(examples)
        with monitor.step(f"Selecting settings on held-out {name} ions"):
            control, main, *others = _select(
                examples,
                held_out,
                planned[sign],
                candidates,
                validation_network,
                ion_odds,
                references,
                threads,
            )
        _report_defaults(main, name, monitor)
        with monitor.step(f"Fitting {len(examples):,} compounds as {name} ions"):
            cache = KernelCache(examples, candidates, network)
            predictors = _learn_predictors(examples, network, ion_odds, settings.fragment_ppm, jobs)
            polarity = PolarityTraining(sign, cache, predictors, threads, main, control, others)
            fit, ridge = polarity.fit(main)
            rankers[sign] = polarity.ranker(main, fit, ridge)
            described[name] = describe_polarity(fit, ridge, rankers[sign], main, control)
            del fit
        if after_polarity:
            after_polarity(polarity)
        del cache, polarity
    info = describe_model(rankers, library, settings, candidates.databases)
    info |= {"network": networks.described(), "polarities": described}
    return Model(rankers, settings.fingerprint, info), networks.for_validation


def _learn_predictors(
    examples: Sequence[Example], network: Network, ion_odds: IonOdds, fragment_ppm: float, jobs: int | None
) -> Predictors:
    predictors = Predictors(
        starter_formula_prior(), IonModel(ion_odds), fragmentation_model(network, examples)
    )
    return replace(predictors, ions=fit_ion_model(examples, predictors, fragment_ppm, jobs))


def _without_peaks(predictors: Predictors) -> Predictors:
    return Predictors(predictors.formula_prior, IonModel(predictors.ions.odds))


def _select(
    examples: Sequence[Example],
    held_out: Collection[str],
    methods: Sequence[TrainingSettings],
    candidates: TrainingCandidates,
    network: Network,
    ion_odds: IonOdds,
    references: ReferenceIndex | None,
    threads: int,
) -> list[Selection]:
    """Return a selection for the first method's no-peaks control, and then one for each method.

    Only the first method is also tuned. With too few validation queries, all keep their defaults.
    """
    main, control = methods[0], replace(methods[0], kernels=KERNELS_WITHOUT_PEAKS)
    if control.landmark_share:
        share = min(control.landmark_share, _CONTROL_LANDMARKS / len(examples))
        control = replace(control, landmark_share=share)
    fitted = [example for example in examples if example.skeleton not in held_out]
    unseen = [example for example in examples if example.skeleton in held_out]
    validation = build_validation_set(unseen if fitted else [], fitted, candidates, ion_odds)
    if len(validation.reported) < LEAST_QUERIES:
        return [Selection(method) for method in (control, *methods)]
    cache, ppm = KernelCache(fitted, candidates, network), main.fragment_ppm
    predictors = scored_in_workers(
        _learn_predictors(fitted, network, ion_odds, ppm, candidates.jobs), candidates.jobs
    )
    queries = [(labelled.query, labelled.candidates) for labelled in validation.queries]

    def select(method: TrainingSettings, lists: BatchedLists) -> Selection:
        return select_ridge(fit_method(cache, method, None, threads), lists, validation)

    bare = (
        CandidateList(query.without_peaks(), ions, _without_peaks(predictors), ppm) for query, ions in queries
    )
    selections = [select(control, BatchedLists(list(bare)))]
    lists = BatchedLists([CandidateList(query, ions, predictors, ppm) for query, ions in queries])
    fit = fit_method(cache, main, None, threads)
    selection = select_ridge(fit, lists, validation)
    predictor = fit.predictor(selection.ridge or fit.ridges()[0])
    del fit
    selections.append(tune(selection, predictor, lists.lists, validation, references))
    return selections + [select(method, lists) for method in methods[1:]]


def _report_defaults(selection: Selection, polarity: str, monitor: Monitor) -> None:
    if selection.held_out is None:
        cause = (
            f"fewer than {LEAST_QUERIES} held-out {polarity} compounds have other candidates in the database"
        )
        monitor.notice(f"No accuracy was measured, and the score keeps its default weights: {cause}.")
    if not selection.is_calibrated:
        cause = f"fewer than {LEAST_TO_CALIBRATE} held-out compounds have other candidates in the database"
        monitor.notice(
            f"The library is too small to calibrate, so {polarity} ions will get no confidence: {cause}."
        )


def fit_method(
    cache: KernelCache, settings: TrainingSettings, gammas: Floats | None = None, threads: int = 1
) -> Fit:
    """Return the kind of fit that serves the method: exact, on landmarks, or with simulated spectra."""
    kind = SimulatedFit if settings.simulates else LandmarkFit if settings.landmark_share else ExactFit
    return kind(cache, settings, gammas, threads)
