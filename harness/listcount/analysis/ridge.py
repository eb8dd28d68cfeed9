"""Ridge regression with an intercept, for many fits on the same features."""

import numpy as np

from listcount.analysis.estimates import Bools, Floats


class Ridge:
    """Gives the predictions of scikit-learn's Ridge in float64, from one Gram matrix for all fits."""

    def __init__(self, features: Floats, alpha: float, trainable: Bools | None = None) -> None:
        """Rows that are not `trainable` are only ever predicted."""
        self.alpha, self.trainable = alpha, np.ones(len(features), dtype=bool) if trainable is None else trainable
        rows = slice(None) if self.trainable.all() else self.trainable  # with no copy, BLAS sees the symmetry
        # The intercept absorbs any shift, so this centring only keeps the products small.
        self.x = features - features[rows].sum(0) / max(self.trainable.sum(), 1)
        own = self.x[rows]
        self.dual = len(own) <= features.shape[1]
        self.gram = self.x @ own.T if self.dual else own.T @ own

    def predict(self, labels: Floats, train: Bools, test: Bools) -> Floats:
        """[test row, column] from labels [row, column], of which only the training rows are read."""
        if not (train := train & self.trainable).any():
            return np.full((test.sum(), labels.shape[1]), np.nan)
        intercept = labels[train].mean(0)
        target = labels[train] - intercept
        if self.dual:
            inner, outer = (self.gram[np.ix_(rows, train[self.trainable])] for rows in (train, test))
            means = inner.mean(0)
            inner, outer = (block - block.mean(1, keepdims=True) - means + means.mean() for block in (inner, outer))
        else:
            centre, left_out = self.x[train].mean(0), self.x[self.trainable & ~train]
            inner = self.gram - left_out.T @ left_out - train.sum() * np.outer(centre, centre)
            outer, target = self.x[test] - centre, self.x[train].T @ target
        inner[np.diag_indices_from(inner)] += self.alpha
        return np.asarray(outer @ np.linalg.solve(inner, target) + intercept)

    def out_of_fold(self, labels: Floats, folds: list[Bools], usable: Bools) -> Floats:
        """Each fold's predictions, from the usable rows outside it. nan for rows in no fold."""
        predictions = np.full(labels.shape, np.nan)
        for fold in folds:
            predictions[fold] = self.predict(labels, usable & ~fold, fold)
        return predictions
