"""An evidence estimator's errors, against those that it states."""

from conjucheck.oracles.answers import EFFORTS
from conjucheck.results.records import Check
from conjucheck.verdicts.retesting import Measurement
from conjucheck.verdicts.trial import Trial


def check_estimator(trial: Trial) -> list[Check]:
    oracle = trial.answers.best_exact_oracle

    def measure(stage: int) -> dict[str, Measurement]:
        claim = trial.claim_again(stage, 0, EFFORTS[stage]) if stage else trial.claim
        error = min(float(claim.values["standard_error"]), 1e100)
        # The log of an unbiased estimate is too low by half its variance.
        allowance = float(trial.bounds["log_evidence"]) + error**2 / 2
        exact = float(trial.answers.exact(oracle)["log_evidence"])
        estimate = float(claim.values["log_evidence"])
        return {"log_evidence": Measurement(estimate, exact, error, allowance=allowance)}

    return trial.consult(oracle, "log_evidence", lambda: trial.retested(oracle, measure))
