"""What is wrong with a sampler's draws."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from conjucheck.results.records import Check

#: The statistics of draws, each before those that its failure would drag along, and the
#: quantities that would explain it.
STATISTICS = {
    "noise_mean": ("shape", "rate"),
    "noise_variance": ("shape", "rate"),
    "dependence": (),
    "mean": ("mean",),
    "variance": ("covariance",),
    "joint_variance": ("covariance",),
    "correlation": ("covariance",),
    "central_interval": (),
    "median": (),
}


def first_statistic(cases: Iterable[list[Check]]) -> tuple[str, list[Check]] | None:
    """The earliest statistic that fails in a fair share of the cases, and its failed checks."""
    failed, counts = defaultdict(list), defaultdict[str, set[int]](set)
    for position, checks in enumerate(cases):
        for check in checks:
            name = check.quantity.partition("[")[0]
            if check.verdict == "fail" and name in STATISTICS:
                failed[name].append(check)
                counts[name].add(position)
    most = max(map(len, counts.values()), default=0)
    common = (name for name in STATISTICS if name in failed and 2 * len(counts[name]) >= most)
    return next(((name, failed[name]) for name in common), None)


def about_draws(statistic: str, checks: list[Check]) -> str:
    """A check's `reference` is the statistic's mean over the draws."""
    drawn = [check.reference or 0.0 for check in checks]
    typical, size = median(drawn), median(map(abs, drawn))
    way = "too high" if min(drawn) > 0 else "too low" if max(drawn) < 0 else "off centre"
    ratio = f"typically {size**0.5:.3g} times the exact one"
    return {
        "noise_mean": f"Your draws of the noise precision τ are {way}, typically by {size:.2g} "
        "posterior standard deviations.",
        "noise_variance": f"The spread of your draws of the noise precision τ is {ratio}.",
        "dependence": "Your draws of β don't depend on τ as they should: the spread of β must go "
        "as 1/√τ, draw by draw.",
        "mean": f"Your draws of β are {way}, typically by {size:.2g} posterior standard "
        "deviations.",
        "variance": f"The spread of your draws of β, given the noise, is {ratio}.",
        "median": f"{typical:.1%} of your draws of β lie below the exact median: they are skewed.",
        "central_interval": f"The exact 80% intervals of β hold {typical:.1%} of your draws: "
        "their shape or their tails are wrong.",
    }.get(statistic, "The correlations between your draws of the coefficients are wrong.")
