"""The square-root Kalman filter behind `ARMA`. Importing this module loads Numba.

`steps[i]` is the time since the row before, or 0 where a group starts. A gap is crossed in jumps of
1, 2, 4, … steps: `powers[j]` is the transition of jump j, `roots[j]` a root of the covariance that
it adds, and the last jump forgets the past.
"""

import math

import numpy as np
from numba import njit

from closed_form.arguments import Array


@njit(cache=True)
def gains(powers: Array, roots: Array, steps: np.ndarray) -> Array:
    """Each row's covariance of the state with its unit innovation; entry 0 is the pivot of V."""
    r, last = powers.shape[1], len(powers) - 1
    result, L, work = np.empty((len(steps), r)), np.zeros((r, r)), np.empty((r, 2 * r))
    for i in range(len(steps)):
        gap = steps[i] if 0 < steps[i] < 1 << min(last, 62) else -1
        for j in range(last if gap < 0 else 0, last + 1):
            if gap < 0 or gap >> j & 1:
                _jump(L, powers[j], roots[j], work)
            if gap >> j <= 1:
                break
        for a in range(r):
            result[i, a] = L[a, 0]
            L[a, 0] = 0.0
    return result


@njit(cache=True)
def _jump(L: Array, T: Array, added: Array, work: Array) -> None:
    """Replace L by the lower triangular root of TLLᵀTᵀ + added·addedᵀ, by Givens rotations."""
    r = len(L)
    for a in range(r):
        for b in range(r):
            total = 0.0
            for c in range(r):
                total += T[a, c] * L[c, b]
            work[a, b], work[a, r + b] = added[a, b], total
    for a in range(r):
        for b in range(a + 1, 2 * r):
            length = math.sqrt(work[a, a] ** 2 + work[a, b] ** 2)
            if work[a, b] != 0.0 and length > 1e-150:
                cosine, sine = work[a, a] / length, work[a, b] / length
                for c in range(a, r):
                    first, second = work[c, a], work[c, b]
                    work[c, a] = cosine * first + sine * second
                    work[c, b] = cosine * second - sine * first
        for b in range(r):
            L[a, b] = work[a, b] if b <= a else 0.0


@njit(cache=True)
def whiten(powers: Array, gains: Array, steps: np.ndarray, B: Array) -> None:
    """Replace each column of B by its standardised innovations."""
    r, last, k = powers.shape[1], len(powers) - 1, B.shape[1]
    state, moved = np.zeros((r, k)), np.zeros((r, k))
    for i in range(len(steps)):
        gap = steps[i] if 0 < steps[i] < 1 << min(last, 62) else -1
        for j in range(last if gap < 0 else 0, last + 1):
            if gap < 0 or gap >> j & 1:
                for a in range(r):
                    for c in range(k):
                        total = 0.0
                        for b in range(r if gap > 0 else 0):
                            total += powers[j, a, b] * state[b, c]
                        moved[a, c] = total
                state, moved = moved, state
            if gap >> j <= 1:
                break
        for c in range(k):
            observed = B[i, c]
            B[i, c] = (observed - state[0, c]) / gains[i, 0]
            state[0, c] = observed
            for a in range(1, r):
                state[a, c] += gains[i, a] * B[i, c]
