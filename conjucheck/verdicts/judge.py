"""From a case and a subject to the case's result."""

from conjucheck.results.records import HUNG, NO_CLAIM, CaseResult, Check, Kind, case_verdict
from conjucheck.subjects.claims import SubjectFailed, SubjectHung
from conjucheck.verdicts.detail import detail
from conjucheck.verdicts.estimators import check_estimator
from conjucheck.verdicts.formulas import check_formula
from conjucheck.verdicts.trial import Trial


def judge(trial: Trial, case_id: str = "", *, with_detail: bool = True) -> CaseResult:
    case, seconds, draws = trial.case, 0.0, None
    kind: Kind | None = None
    try:
        kind, seconds = trial.claim.kind, trial.claim.seconds
        if kind == "sampler":
            from conjucheck.verdicts.samplers import check_sampler  # which imports ArviZ

            checks, draws = check_sampler(trial)
        else:
            checks = check_formula(trial) if kind == "formula" else check_estimator(trial)
    except SubjectFailed as error:
        quantity = HUNG if isinstance(error, SubjectHung) else NO_CLAIM
        checks = [Check(quantity, "subject", "fail", note=f"The subject {error}")]

    diagnostics = draws.diagnostics if draws else None
    if any(check.oracle in ("mcmc", "bridge") and check.verdict != "not_run" for check in checks):
        sample = trial.answers.sampled(trial.round)
        if sample:
            diagnostics, draws = sample.diagnostics, sample.reliable_draws
    was_checked = any(check.error is not None or check.verdict == "fail" for check in checks)
    return CaseResult(
        id=case_id,
        verdict=case_verdict(checks),
        family=case.family_name,
        labels=case.labels,
        n=case.n,
        p=case.p,
        outcomes=case.Y.shape[1],
        kind=kind,
        checks=checks,
        diagnostics=diagnostics,
        detail=detail(trial.answers, draws) if with_detail and was_checked else None,
        subject_seconds=seconds,
    )
