"""The reports of validation runs."""

from collections.abc import Mapping
from pathlib import Path

from conjucheck.report.page import write_markdown_page
from conjucheck.results.records import Results


def write_report(results: Results, path: Path | str) -> None:
    write_combined_report({results.subject.name: results}, path)


def write_combined_report(runs: Mapping[str, Results], path: Path | str) -> None:
    write_markdown_page("Validation", "\n\n".join(str(run) for run in runs.values()), path)
