"""Every answer for a row, from the answerers, their mixture and their stack."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.prediction.alignment import Alignment
from engplvm.prediction.answerers import LINEAR, Answerer, opinion_of
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.density import mixed_log_density
from engplvm.prediction.fills import filled
from engplvm.prediction.linear import LinearModel
from engplvm.prediction.outliers import Jury, Oddity, Ordinary, suspects
from engplvm.prediction.projection import Opinion, Projection, in_blocks
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.stacking import Z_95, Belief, Stack
from engplvm.prediction.units import Coded, Units

_MOST_NAMED = 5
_BROKEN_SCORE = 10.0


class Judged(NamedTuple):
    answers: RowAnswers  # all but the fills
    rows: Coded
    opinions: dict[str, Opinion]  # of the answerers that those answers needed


@dataclass(frozen=True)
class Predictor:
    """Its methods take a block of rows [N, D] in the user's units."""

    columns: list[str]
    units: Units
    answerers: dict[str, Answerer]
    embedder: str  # the answerer whose latents are the embedding
    mixture: dict[str, float]  # the answerers' weights in a density
    stack: Stack
    jury: Jury
    ordinary: Ordinary
    alignment: Alignment | None = None

    @property
    def linear(self) -> LinearModel:
        answerer = self.answerers[LINEAR]
        assert isinstance(answerer, LinearModel)
        return answerer

    @property
    def embedding(self) -> CurvedMember | SheetModel:
        answerer = self.answerers[self.embedder]
        assert isinstance(answerer, CurvedMember | SheetModel)
        return answerer

    def judge(self, values: Array) -> Judged:
        """Where the rows lie, and how likely and how odd they are."""
        rows = self.units.coded(values)
        opinions = self._opinions({*self.mixture, *self.jury.names}, rows)
        oddity = self.jury.oddity(rows, self.units.spread, opinions)
        scores, named = self.ordinary.score(oddity), self._odd_columns(rows, oddity)
        for row, column in zip(*np.nonzero(self.units.broken(values)), strict=True):
            scores[row] = max(scores[row], _BROKEN_SCORE)
            if self.columns[column] not in named[row]:
                named[row].append(self.columns[column])

        placed, blank = opinions[self.embedder], np.isnan(rows.scores).all(axis=1)
        assert isinstance(placed, Projection)
        prior_mean, prior_variance = rows.prior.moments(*placed.latents.mean.shape)
        latent, free = placed.latents.mean.copy(), slice(rows.prior.anchored, None)
        if self.alignment:
            latent[:, free] = self.alignment.apply(latent[:, free], self.units.regressors(values))
        latent = np.where(blank[:, None], prior_mean, latent)
        latent_sd = np.sqrt(np.where(blank[:, None], prior_variance, placed.latents.variance))
        log_density = self._log_density(rows, opinions) + self.units.log_jacobian(values, rows)
        answers = RowAnswers(
            latent=latent,
            latent_sd=latent_sd,
            log_density=np.where(blank, 0.0, log_density),
            outlier_score=np.maximum(scores, 0),
            outlier_p=self.ordinary.p_value(scores),
            outlier_columns=named,
            empty=np.isnan(values).all(axis=1),
        )
        if clock := self.units.clock:
            times, sds = clock.read(values, latent[:, 0], latent_sd[:, 0])
            answers = replace(answers, pseudotime=times, pseudotime_sd=sds)
        return Judged(answers, rows, opinions)

    def fill(self, values: Array, judged: Judged | None = None) -> RowAnswers:
        """The answers about gaps. Work that judging these rows has done is not done again."""
        gaps = np.flatnonzero(np.isnan(values).any(axis=1))
        if judged is None:
            return filled(self.units, values, gaps, self.belief(self.units.coded(values[gaps])))
        known = {
            name: Opinion(opinion.log_density[gaps], opinion.expected[gaps], opinion.variance[gaps])
            for name, opinion in judged.opinions.items()
        }
        return filled(self.units, values, gaps, self.belief(judged.rows.take(gaps), known))

    def belief(self, rows: Coded, known: Mapping[str, Opinion] | None = None) -> Belief:
        known = dict(known or {})
        return self.stack.belief(known | self._opinions(self.stack.weights.keys() - known, rows))

    def decode(self, latents: Array) -> RowAnswers:
        """The columns at points [P, Q] of the embedding."""
        mean, variance = self.embedding.mapping.predict(latents)
        belief = Belief(mean, np.sqrt(variance), np.full(mean.shape[1], Z_95))
        unknown = np.full((len(latents), len(self.columns)), np.nan)
        return filled(self.units, unknown, np.arange(len(latents)), belief)

    def _opinions(self, names: Iterable[str], rows: Coded) -> dict[str, Opinion]:
        return {name: opinion_of(self.answerers[name], rows) for name in names}

    def _log_density(self, rows: Coded, opinions: dict[str, Opinion]) -> Array:
        """p(exact cells) from the mixture, times P(the other cells | those) from the embedding."""
        if not self.units.stepped:
            return mixed_log_density(self.mixture, opinions)
        log_density = opinions[self.embedder].log_density.copy()
        if len(some := np.flatnonzero(rows.cells.exact.any(axis=1))):
            exact = rows.hiding(~rows.cells.exact).take(some)
            alone = self._opinions([*self.mixture, self.embedder], exact)
            log_density[some] += mixed_log_density(self.mixture, alone)
            log_density[some] -= alone[self.embedder].log_density
        return log_density

    def _odd_columns(self, coded: Coded, oddity: Oddity) -> list[list[str]]:
        """Hide the value without which an odd row is likeliest, and again until it is ordinary."""
        named: list[list[str]] = [[] for _ in coded.scores]
        rows, left, owners = np.arange(len(named)), coded, self.units.coding.owners
        scores, surprise = self.ordinary.score(oddity), oddity.surprise
        for _ in range(_MOST_NAMED):
            if not len(odd := np.flatnonzero(scores > self.ordinary.odd)):
                break
            rows, left = rows[odd], left.take(odd)
            heavy_tails = bool(left.cells.wild.any())
            whose, channels = suspects(surprise[odd], ~np.isnan(left.scores), heavy_tails)
            hidden = owners == owners[channels, None]
            trials = left.take(whose).hiding(hidden)
            tried = self._try(trials)
            gains = tried.log_density - hidden @ np.log(self.units.spread)
            tamed = left.untamed[whose, channels], left.scores[whose, channels]
            gains += np.log(np.maximum((abs(tamed[0]) + 1) / (abs(tamed[1]) + 1), 1))
            best = np.lexsort([-gains, whose])[np.searchsorted(whose, np.arange(len(rows)))]
            left, surprise = trials.take(best), tried.surprise[best]
            scores = self.ordinary.score(tried)[best]
            for row, channel in zip(rows, channels[best], strict=True):
                named[row].append(self.columns[owners[channel]])
        return named

    def _try(self, trials: Coded) -> Oddity:
        def tried(chosen: Array) -> Oddity:
            rows = trials.take(chosen)
            return self.jury.oddity(rows, self.units.spread, self._opinions(self.jury.names, rows))

        return in_blocks(tried, np.arange(len(trials.scores)), max(len(self.units.spread), 200))
