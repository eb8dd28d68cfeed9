"""Linear probes from the residual to the count, with their controls."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from listcount.analysis.estimates import Bools, Estimate, Floats, largest, mean
from listcount.analysis.generations import Generations
from listcount.analysis.residuals import Residuals
from listcount.analysis.ridge import Ridge
from listcount.protocol.schema import PAPER_SIZE, Probe, layer_at

VERSION = 2  # part of the cache key: raise it when `scores` or `transfer_scores` changes
KINDS = ("true", "permuted", "emitted", "left_out", "beyond")


def folds(lists: Generations, count: int) -> list[Bools]:
    """Lists are drawn at random, so dealing out those of each length shuffles and stratifies. A list keeps its fold."""
    return [lists.index % count == fold for fold in range(count)]


def trainable(lists: Generations, probe: Probe) -> Bools:
    """The lists of the paper's size. More would make a stronger probe than the paper's, so the rest only test it."""
    return lists.index < PAPER_SIZE * probe.lists_per_size


def _features(residuals: Residuals, layer: int, probe: Probe, train: Bools) -> Floats:
    """Standardised, each dimension has mean 0 and variance 1, so that a probe does not depend on its scale."""
    states = residuals.layer(layer)
    if probe.standardise and train.any():
        return np.asarray((states - states[train].mean(0)) / states[train].std(0).clip(1e-12))
    return states


def count_hits(ridge: Ridge, lists: Generations, parts: list[Bools]) -> Floats:
    """1 where the rounded out-of-fold prediction is the count, 0 where not, nan outside the parts."""
    truth = lists.length[:, None].astype(float)
    predicted = ridge.out_of_fold(truth, parts, np.ones(len(lists), dtype=bool))
    return np.where(np.isnan(predicted), np.nan, predicted.round() == truth)[:, 0]


def scores(residuals: Residuals, probe: Probe, controls: bool = True) -> Floats:
    """[kind, layer, list]: whether each probe is right on each list. For permuted labels, how often."""
    lists, draw = residuals.lists, np.random.default_rng(0)
    parts, everything = folds(lists, probe.folds), np.ones(len(lists), dtype=bool)
    truth, emitted = lists.length[:, None].astype(float), lists.answer[:, None]
    train, shuffled = trainable(lists, probe), np.tile(truth, probe.permutations)
    shuffled[train] = draw.permuted(shuffled[train], axis=0)
    interior = [lists.length == length for length in np.unique(lists.length)[1:-1]]
    found = np.full((len(KINDS) if controls else 1, residuals.layers, len(lists)), np.nan)
    for layer in range(residuals.layers):
        ridge = Ridge(_features(residuals, layer, probe, train), probe.alpha, train)
        found[0, layer] = count_hits(ridge, lists, parts)
        if controls:
            found[1, layer] = (ridge.out_of_fold(shuffled, parts, everything).round() == truth).mean(1)
            found[2, layer] = (ridge.out_of_fold(emitted, parts, lists.answered).round() == emitted)[:, 0]
            found[3, layer] = count_hits(ridge, lists, interior)
            found[4, layer] = count_hits(ridge, lists, [lists.length >= probe.extrapolate_from])
    return found


def transfer_scores(source: Residuals, target: Residuals, probe: Probe) -> Floats:
    """Whether the source's last-layer probe is right on each target list."""
    if not len(source.lists) or not len(target.lists):
        return np.full(len(target.lists), np.nan)
    counts = np.concatenate([source.lists.length, target.lists.length])[:, None].astype(float)
    test = np.arange(len(counts)) >= len(source.lists)
    train = np.r_[trainable(source.lists, probe), np.zeros(len(target.lists), dtype=bool)]
    ridge = Ridge(np.concatenate([source.layer(-1), target.layer(-1)]), probe.alpha, train)
    return np.asarray(ridge.predict(counts, train, test).round()[:, 0] == target.lists.length, dtype=float)


def hit_rate(lists: Generations, hits: Floats) -> Estimate:
    """Not stratified: one fit decides many lists of a length together, so they are no independent draws."""
    scored = ~np.isnan(hits)
    return replace(lists, per_cell=1).where(scored).share(hits[scored] == 1)


@dataclass(frozen=True, eq=False)
class Probes:
    """Round-accuracies, at the protocol's layer unless another is given."""

    answers: Generations
    lists: Generations
    scores: Floats  # [kind, layer, list]
    by_tokens: Floats  # the hits of a probe that sees only how many tokens the list takes
    layer: int = -1

    @classmethod
    def of(cls, residuals: Residuals, scores: Floats, probe: Probe) -> Self:
        lists = residuals.lists
        ridge = Ridge(lists.item_tokens[:, None].astype(float), probe.alpha, trainable(lists, probe))
        by_tokens, layer = count_hits(ridge, lists, folds(lists, probe.folds)), layer_at(probe.depth, scores.shape[1])
        return cls(residuals.answers, lists, scores, by_tokens, layer)

    def where(self, keep: Bools) -> Self:
        return replace(
            self, lists=self.lists.where(keep), scores=self.scores[..., keep], by_tokens=self.by_tokens[keep]
        )

    @property
    def on_wrongs(self) -> Self:
        """The same probes, scored only where the model gave a wrong integer."""
        return self.where(self.lists.answered & ~self.lists.right)

    def accuracy(self, kind: str = "true", layer: int | None = None) -> Estimate:
        hits = self.scores[KINDS.index(kind), self.layer if layer is None else layer]
        return mean(hits, self.lists.id) if kind == "permuted" else hit_rate(self.lists, hits)

    def by_layer(self, kind: str = "true") -> list[float]:
        return [self.accuracy(kind, layer).value for layer in range(self.scores.shape[1])]

    def token_baseline(self) -> Estimate:
        return hit_rate(self.lists, self.by_tokens)

    def majority(self) -> Estimate:
        """The accuracy of always predicting the commonest count."""
        return largest(self.lists.share(self.lists.length == length) for length in self.answers.by_length())

    def contrast(self) -> Estimate:
        """Where the model is wrong: how much better the true count is read than the emitted integer."""
        return self.on_wrongs.accuracy() - self.on_wrongs.accuracy("emitted")

    def dependence(self) -> Estimate:
        """P(probe right, model wrong) less P(probe right) × P(model wrong)."""
        wrong = ~self.lists.right
        share = wrong.sum() / max(len(wrong), 1)
        return (self.where(wrong).accuracy() - self.where(~wrong).accuracy()) * float(share * (1 - share))
