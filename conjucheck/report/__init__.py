"""Self-contained HTML pages, and summaries for CI, rendered from results alone."""

from conjucheck.report.documents import write_combined_report, write_report
from conjucheck.report.page import write_markdown_page, write_page
from conjucheck.report.summaries import write_junit, write_markdown

__all__ = [
    "write_combined_report",
    "write_junit",
    "write_markdown",
    "write_markdown_page",
    "write_page",
    "write_report",
]
