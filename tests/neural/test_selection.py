import numpy as np
from negjax.neural.training.selection import keep_best

from negjax.neural.model_folder import Choice


def after(best, epoch, scores, fns):
    choices = [Choice(i, epoch, *pair) for i, pair in enumerate(zip(scores, fns, strict=True))]
    return keep_best(best, {"w": np.full((3, 2), epoch)}, choices)


def test_seeds_keep_their_own_epochs_and_fn_chooses_among_them():
    best = after(after(None, 1, [5, 5, 5], [1, 8, 2]), 2, [6, 4, 5], [3, 9, 9])
    assert [choice.epoch for choice in best.choices] == best.params["w"][:, 0].tolist() == [2, 1, 1]
    assert best.chosen == 1
    assert after(best, 3, [0, 0, 0], [9, 9, 9]) is best
