"""The square-root Kalman filter and smoother behind `ARMA`. Importing this module loads Numba.

`steps[i]` is the time since the row before, or 0 where a group starts. A gap is crossed in jumps of
1, 2, 4, … steps: `powers[j]` is the transition of jump j, `roots[j]` a root of the covariance that
it adds, and the last jump forgets the past. Loops are written out, because the matrices are tiny.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit

from closed_form.arguments import Array


@njit(cache=True)
def gains(powers: Array, roots: Array, steps: Array) -> Array:
    """Each row's covariance of the state with its unit innovation; entry 0 is the pivot of V."""
    r = powers.shape[1]
    result, L, work = np.empty((len(steps), r)), np.zeros((r, r)), np.empty((r, 2 * r))
    for i in range(len(steps)):
        for j in _jumps(steps[i], len(powers) - 1):
            _widen(L, powers[j], roots[j], work)
        for a in range(r):
            result[i, a], L[a, 0] = L[a, 0], 0.0
    return result


@njit(cache=True)
def whiten(powers: Array, gains: Array, steps: Array, B: Array) -> None:
    """Replace each column of B by its standardised innovations."""
    r, k = powers.shape[1], B.shape[1]
    state, work = np.zeros((r, k)), np.empty(r)
    for i in range(len(steps)):
        for j in _jumps(steps[i], len(powers) - 1):
            _multiply(powers[j], state, work)
        for c in range(k):
            innovation = (B[i, c] - state[0, c]) / gains[i, 0]
            state[0, c], B[i, c] = B[i, c], innovation
            for a in range(1, r):
                state[a, c] += gains[i, a] * innovation


@njit(cache=True)
def smooth(powers: Array, gains: Array, steps: Array, B: Array) -> Array:
    """Replace a whitened B by WᵀB, and return the diagonal of WᵀW: `whiten` run backwards.

    `pull` is what the later rows ask of the state, and N is its covariance under unit innovations.
    """
    r, k = powers.shape[1], B.shape[1]
    diagonal, pull, N, work = np.empty(len(steps)), np.zeros((r, k)), np.zeros((r, r)), np.empty(r)
    for i in range(len(steps) - 1, -1, -1):
        K = gains[i] / gains[i, 0]
        for c in range(k):
            B[i, c] /= gains[i, 0]
            for a in range(r):
                B[i, c] -= K[a] * pull[a, c]
            pull[0, c] += B[i, c]
        diagonal[i] = 1 / gains[i, 0] ** 2
        for a in range(r):
            work[a] = 0.0
            for b in range(r):
                work[a] += N[a, b] * K[b]
            diagonal[i] += K[a] * work[a]
        for a in range(r):
            N[0, a] -= work[a]
            N[a, 0] -= work[a]
        N[0, 0] += diagonal[i]
        for j in _jumps(steps[i], len(powers) - 1):
            _multiply(powers[j].T, pull, work)
            _multiply(powers[j].T, N, work)
            _multiply(powers[j].T, N.T, work)
    return diagonal


@njit
def _jumps(step: int, last: int) -> Iterator[int]:
    if step == 0 or step >> last:
        yield last
    else:
        j = 0
        while step >> j:
            if step >> j & 1:
                yield j
            j += 1


@njit
def _multiply(T: Array, M: Array, work: Array) -> None:
    """Replace M by TM."""
    for c in range(M.shape[1]):
        for a in range(len(T)):
            work[a] = 0.0
            for b in range(len(T)):
                work[a] += T[a, b] * M[b, c]
        for a in range(len(T)):
            M[a, c] = work[a]


@njit
def _widen(L: Array, T: Array, added: Array, work: Array) -> None:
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
