"""From saved results to the files that were asked for, overwriting no results on the way."""

from dataclasses import dataclass
from pathlib import Path

from conjucheck.errors import UsageError
from conjucheck.report.documents import write_report
from conjucheck.report.summaries import change_rows, write_junit, write_markdown
from conjucheck.results.comparison import Comparison, compare
from conjucheck.results.files import read_results
from conjucheck.results.records import Results
from conjucheck.results.summary import headline


@dataclass(frozen=True)
class Rendered:
    results: Results
    comparison: Comparison | None
    written: dict[str, Path]

    def __str__(self) -> str:
        lines = [headline(self.results)]
        if self.comparison:
            lines.append(self.comparison.headline)
            lines += [f"  {name}: {old} → {new}" for name, old, new in change_rows(self.comparison)]
        return "\n".join([*lines, *(f"{what}: {path}" for what, path in self.written.items())])


def render(
    source: Path,
    *,
    baseline: Path | None = None,
    out: Path | None = None,
    junit: Path | None = None,
    markdown: Path | None = None,
) -> Rendered:
    results = read_results(source)
    earlier = None if baseline is None else read_results(baseline)
    wanted = {
        "Report": (_page(Path(results.folder or ""), out), write_report),
        "JUnit XML": (junit, write_junit),
        "Summary": (markdown, write_markdown),
    }
    paths = {what: path for what, (path, _) in wanted.items() if path is not None}
    _require_free(paths, [path for path in (source, baseline) if path is not None])
    comparison = None if earlier is None else compare(results, earlier)
    for what, path in paths.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            wanted[what][1](results, path.resolve(), comparison)
        except OSError as error:
            raise UsageError(f"Can't write {path}: {error.strerror}.") from error
    return Rendered(results, comparison, paths)


def _page(own: Path, out: Path | None) -> Path:
    page = out if out and out.suffix.lower() in (".html", ".htm") else (out or own) / "report.html"
    holds_a_run = any((page.parent / name).exists() for name in ("results.json", "journal.jsonl"))
    if page.name == "report.html" and holds_a_run and not page.parent.samefile(own):
        raise UsageError(f"The folder {page.parent} holds another run: choose another --out.")
    return page


def _require_free(paths: dict[str, Path], inputs: list[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in paths.values():
        if path.resolve() in taken or path.name in ("results.json", "journal.jsonl"):
            raise UsageError(f"Can't write {path}: that would replace results or another output.")
        if path.exists() and not path.is_file():
            raise UsageError(f"Can't write {path}: it is not an ordinary file.")
        taken.add(path.resolve())
