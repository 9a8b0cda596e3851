"""Checks against an exact oracle, where only rounding may come between claim and reference."""

import numpy as np

from conjucheck.results.records import Check, Verdict

#: Agreement to within a looser bound than this, in nats, settles nothing.
MOST_ROUNDING = 1e-3


def compare(
    key: str,
    oracle: str,
    claimed: np.ndarray,
    reference: np.ndarray,
    bound: np.ndarray,
    *,
    nats: float,
    quantity: str = "",
) -> Check:
    """`bound` holds entry by entry, and `nats` is the case's bound on its log evidence."""
    shape = np.shape(claimed)
    tolerance = np.broadcast_to(bound, np.shape(reference)).reshape(shape)
    reference = np.reshape(reference, shape)
    tolerance = tolerance + np.spacing(np.abs(reference))  # the claim's own last bit
    with np.errstate(over="ignore"):
        excess = np.abs(claimed - reference) / tolerance
    worst = np.unravel_index(np.argmax(excess), shape)

    verdict: Verdict = "pass" if excess[worst] <= 1 else "fail"
    note = f"entry {[int(i) for i in worst]}" if excess.size > 1 else ""
    if verdict == "pass" and nats > MOST_ROUNDING:
        verdict, note = "inconclusive", f"rounding alone may cost this case {nats:.2g} nats"

    resolution = None
    if quantity == "log_evidence":
        resolution = 2 * float(tolerance)
    elif quantity in ("precision", "covariance"):
        resolution = float(np.min(np.diag(tolerance) / np.diag(reference)))
    return Check(
        key,
        oracle,
        verdict,
        claimed=float(claimed[worst]),
        reference=float(reference[worst]),
        tolerance=float(tolerance[worst]),
        resolution=resolution,
        note=note,
    )
