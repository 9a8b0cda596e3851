"""The second pass: rows, details and plotted points for as many cases as a report has room for."""

from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from conjucheck.report.figures import Points
from conjucheck.report.page import environment
from conjucheck.report.survey import Survey
from conjucheck.report.wording import label
from conjucheck.results.measures import Measures, bounded, measure
from conjucheck.results.records import CaseResult, Results

MOST_ROWS = 12_000
MOST_PLOTTED = 400
MOST_DETAILS, MOST_DETAIL_BYTES = 200, 2_400_000


@dataclass
class CaseTable:
    """A row holds the numbers of its words, which are listed once in `words`."""

    rows: list[list[Any]] = field(default_factory=list)
    words: dict[str, int] = field(default_factory=dict)
    details: dict[str, Markup] = field(default_factory=dict)
    points: Points = field(default_factory=Points)

    def add_row(self, position: int, case: CaseResult, family: str, measures: Measures) -> None:
        kinds = [label(case.labels.get(name, "")) for name in ("design", "V", "prior")]
        words = [self.words.setdefault(w, len(self.words)) for w in [case.verdict, family, *kinds]]
        evidence = measures.exact or measures.estimate
        figures = [
            evidence and abs(bounded(evidence.error)),
            max(map(abs, measures.evidence_z + measures.posterior_z), default=None),
            measures.worst_share,
        ]
        short = [None if value is None else float(f"{value:.2g}") for value in figures]
        self.rows.append([position, case.id, *words, case.n, case.p, *short])


def case_table(results: Results, survey: Survey) -> CaseTable:
    table, room = CaseTable(), MOST_DETAIL_BYTES
    show: Any = environment().get_template("parts.html").module
    for rank, position in enumerate(survey.chosen(MOST_ROWS)):
        case = results.cases[position]
        measures = measure(case)
        table.add_row(position, case, results.families.get(case.family, case.family), measures)
        if rank < MOST_PLOTTED:
            table.points.add(case, measures)
        if rank < MOST_DETAILS and room > 0:
            table.details[case.id] = detail = show.case(case)
            room -= len(detail.encode())
    table.rows = [row[1:] for row in sorted(table.rows)]
    return table
