"""Exit statuses."""

BAD_INPUT = 2
INTERNAL_ERROR = 70
INTERRUPTED = 130
OF_VERDICT = {"pass": 0, "fail": 1, "inconclusive": 3}
