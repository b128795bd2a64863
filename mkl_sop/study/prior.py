"""A prior that a study learns from its own spectra, without any answer: which traits its compounds have.

A liver is full of well-known metabolites, and waste water of drugs. The spectra that fit one candidate well
show which kinds of compound occur, and all candidates of those kinds gain. `--prior` and `--preset` give the
starting values, and the run learns what they leave unexplained. The prior favours what is well known, and so
works against compounds that are unlike the rest of the samples.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from mkl_sop.ranking.coverage import PRIOR_SHARES, Coverage, Shares
from mkl_sop.ranking.hypotheses import HypothesisTable
from mkl_sop.ranking.ranker import Rankers
from mkl_sop.study.database_share import PRIOR_FEATURES, rounded_shares
from mkl_sop.study.traits import Profile, ProfiledRows, TraitTally
from mkl_sop.support.arrays import Floats, softmax

TERM = "study_prior"
# The prior is learned from at most so many features, spread evenly over the masses. More would add nothing.
MOST_FEATURES = 20_000
# This share of a run is taken to be unlike the rest, such as a drug in a liver. So no hypothesis loses more
# than 3 in natural-log odds, and clear evidence outweighs the prior.
_ATYPICAL = 0.05
# A trait's weight has a Gaussian prior around 0, of variance n / (n + this) for n features. So a run of a few
# spectra learns almost nothing.
_SMALL_RUN = 200
_DECIMALS = 3
_NOTABLE_FACTOR, _TRAITS_SHOWN = 1.5, 4


@dataclass(frozen=True)
class StudyPrior:
    """The prior that a study has learned, as a weight for each trait.

    A hypothesis with the traits m has the prior odds 0.05 + 0.95 exp(weights · m − offset).
    """

    weights: dict[str, float]
    """Each trait's weight, in natural-log odds."""
    offsets: dict[str, float]
    """By `Profile.peers`, the offset that makes their mean odds 1, so that no kind gains as a whole."""
    features: int
    """How many features it was learned from."""

    def log_odds(self, rows: ProfiledRows) -> Floats:
        """Return the prior's natural-log odds for each row of a table of hypotheses."""
        return np.array(list(map(self._log_odds, rows.profiles)))[rows.profile_of]

    def applied(self, table: HypothesisTable, rankers: Rankers) -> HypothesisTable:
        """Return the table with the prior as the term `study_prior`."""
        return table.with_terms({TERM: self.log_odds(ProfiledRows.of(table, rankers))})

    def _log_odds(self, profile: Profile) -> float:
        total = sum(self.weights.get(trait, 0.0) for trait in profile.traits)
        typical = math.exp(total - self.offsets.get(profile.peers, 0.0))
        return round(math.log(_ATYPICAL + (1 - _ATYPICAL) * typical), _DECIMALS)


def learn_prior(tallies: Iterable[TraitTally]) -> tuple[StudyPrior, Shares]:
    """Return the prior and the databases' shares that together make the run's spectra likeliest.

    They maximise Σ log Σ p(h) · odds(h) · share(h) / prior share(h), over the features and their hypotheses
    h, less a Gaussian penalty on the weights and the Dirichlet penalty of `estimate_shares`.
    """
    run = _TallyMatrices(tallies)
    if not run.features:
        return StudyPrior({}, {}, 0), PRIOR_SHARES
    start = np.concatenate([np.log(PRIOR_SHARES), np.zeros(len(run.traits))])
    found = scipy.optimize.minimize(run.loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-13}).x
    logits, weights = found[: len(Coverage)], found[len(Coverage) :].round(_DECIMALS) + 0.0
    offsets = np.log(run.peer_weights @ np.exp(run.has_trait @ weights)).round(_DECIMALS) + 0.0
    prior = StudyPrior(
        dict(zip(run.traits, weights.tolist(), strict=True)),
        dict(zip(run.peers, offsets.tolist(), strict=True)),
        run.features,
    )
    return prior, rounded_shares(softmax(logits))


class _TallyMatrices:
    """The features' tallies as matrices."""

    def __init__(self, tallies: Iterable[TraitTally]) -> None:
        number_of: dict[Profile, int] = {}
        numbers, sums = [np.empty(0, int)], [np.empty((0, len(Coverage) + 1))]
        for tally in tallies:
            profiles = (Profile(peers, tuple(traits)) for peers, traits, _ in tally)
            numbers.append(np.array([number_of.setdefault(own, len(number_of)) for own in profiles]))
            sums.append(np.array([own for _, _, own in tally]))
        self.features = len(numbers) - 1
        starts, profile_of = np.cumsum(list(map(len, numbers))), np.concatenate(numbers)
        *by_coverage, counts = np.concatenate(sums).T
        # For each coverage, features × profiles.
        self._probabilities = [
            sparse.csr_array((own, profile_of, starts), (self.features, len(number_of)))
            for own in by_coverage
        ]
        self.traits = sorted({trait for profile in number_of for trait in profile.traits})
        self.peers = sorted({profile.peers for profile in number_of})
        # Profiles × traits.
        self.has_trait = np.array(
            [[trait in own.traits for trait in self.traits] for own in number_of], float
        )
        self._peers_of = np.array([self.peers.index(profile.peers) for profile in number_of], int)
        # Peers × profiles: each profile's share of its peers.
        totals = (np.arange(len(self.peers))[:, None] == self._peers_of) * np.bincount(profile_of, counts)
        self.peer_weights = totals / totals.sum(axis=1, keepdims=True)

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        """The penalised negative log-likelihood and its gradient, at the shares' logits and the weights."""
        shares, weights = softmax(parameters[: len(Coverage)]), parameters[len(Coverage) :]
        raw, ratios = np.exp(self.has_trait @ weights), shares / PRIOR_SHARES
        typical = raw / (self.peer_weights @ raw)[self._peers_of]
        odds = _ATYPICAL + (1 - _ATYPICAL) * typical
        joint = ratios[:, None] * np.array([own @ odds for own in self._probabilities])
        likelihoods = joint.sum(axis=0)
        precision, assumed = 1 + _SMALL_RUN / self.features, PRIOR_FEATURES * np.array(PRIOR_SHARES)
        loss = precision / 2 * weights @ weights - np.log(likelihoods).sum() - assumed @ np.log(shares)

        expected = joint @ (1 / likelihoods) + assumed
        by_odds = ratios @ np.array([(1 / likelihoods) @ own for own in self._probabilities])
        centred = self.has_trait - (self.peer_weights * typical @ self.has_trait)[self._peers_of]
        by_weights = precision * weights - (1 - _ATYPICAL) * (by_odds * typical) @ centred
        return float(loss), np.concatenate([expected.sum() * shares - expected, by_weights])


def describe_prior(run: dict[str, Any]) -> list[str]:
    """Return sentences on the `study_prior` of a run.json, or none if the run learned no prior."""
    if not (prior := run.get(TERM)):
        return []
    weights = sorted(prior["weights"].items(), key=lambda pair: -abs(pair[1]))
    sentences: list[str] = []
    for sign, verb, how in ((1, "favours", "as likely"), (-1, "disfavours", "less likely")):
        factors = ((trait, math.exp(sign * weight)) for trait, weight in weights)
        notable = [(trait, factor) for trait, factor in factors if factor >= _NOTABLE_FACTOR][:_TRAITS_SHOWN]
        if notable:
            listed = "; ".join(
                f"{trait} ({factor:.{int(factor < 10)}f} times{f' {how}' * (place == 0)})"
                for place, (trait, factor) in enumerate(notable)
            )
            subject = "It" if sentences else "The prior that this run learned"
            sentences.append(f"{subject} {verb} candidates that are {listed}.")
    return sentences or ["The prior that this run learned favours no kind of candidate much."]
