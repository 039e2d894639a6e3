"""MOTA and IDF1 at an overlap of 0.5, as Bernardin and Ristani define them."""

from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment


def overlaps(a, b):
    a, b = a[:, None, 2:6], b[None, :, 2:6]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(
        a[..., :2], b[..., :2]
    )
    shared = sides.clip(0).prod(-1)
    return shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)


def score(truth, found):
    """Both are arrays of MOTChallenge rows. Returns two percentages."""
    last, together, matches, switches = {}, Counter(), 0, 0
    for frame in np.unique(truth[:, 0]):
        a, b = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
        overlap = overlaps(a, b)
        gains = np.where(overlap >= 0.5, 100 + overlap, 0)
        for i, j in np.argwhere(gains):
            together[a[i, 1], b[j, 1]] += 1
            gains[i, j] += 1000 * (last.get(a[i, 1]) == b[j, 1])
        for i, j in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[i, j]:
                matches += 1
                switches += last.get(a[i, 1], b[j, 1]) != b[j, 1]
                last[a[i, 1]] = b[j, 1]
    counts = np.array(
        [[together[i, j] for j in np.unique(found[:, 1])] for i in np.unique(truth[:, 1])]
    )
    identified = counts[linear_sum_assignment(counts, maximize=True)].sum()
    errors = len(truth) + len(found) - 2 * matches + switches
    return 100 * (1 - errors / len(truth)), 200 * identified / (len(truth) + len(found))
