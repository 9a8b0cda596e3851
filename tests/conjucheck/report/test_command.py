import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import conjucheck
from conjucheck import cli
from conjucheck.report import write_junit, write_markdown
from conjucheck.results.comparison import Change, compare
from conjucheck.results.files import write_results
from conjucheck.results.records import Failure

MARKUP = "<b>x</b> ]]> [a](b) *c* | `d` &amp;\n# e ```"


@pytest.fixture
def run(built, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, options in {
        "good": {},
        "bad": {"fail": (2,)},
        "open": {"inconclusive": (1,)},
    }.items():
        Path(name).mkdir()
        write_results(built(4, **options), Path(name, "results.json"))

    def main(words):
        monkeypatch.setattr(sys, "argv", ["conjucheck", "report", *words.split()])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, "".join(capsys.readouterr())

    return main


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("good", 0, "PASS"),
        ("bad/results.json", 1, "FAIL"),
        ("open", 3, "INCONCLUSIVE"),
        ("bad --baseline good", 1, "Case 2: pass → fail"),
        ("open --baseline good", 1, "from pass to inconclusive"),
        ("bad --baseline bad", 0, "No regression"),
        ("good --baseline bad", 0, "went from fail to pass"),
        ("absent", 2, "Can't read results"),
        ("good --out bad", 2, "holds another run"),
        ("good --junit good/results.json", 2, "would replace results"),
        ("good --junit x --markdown x", 2, "another output"),
        ("good --markdown bad", 2, "not an ordinary file"),
        ("good --out good/results.json/x", 2, "Can't write"),
    ],
)
def test_exit_status(run, words, status, said):
    code, output = run(words)
    assert code == status
    assert said in output
    assert bool(list(Path().glob("*/report.html"))) == (status != 2)


def test_files_go_where_they_are_asked_for(run):
    run("bad --baseline good --out a/b.html --junit c/d.xml --markdown e.md")
    for name in ("a/b.html", "c/d.xml", "e.md"):
        assert "Regression against the baseline" in Path(name).read_text(encoding="utf-8")


def test_a_comparison_shows_its_figures_and_verdicts(run):
    run("bad --baseline good")
    page = Path("bad/report.html").read_text(encoding="utf-8")
    assert "<td>9.1×10⁻¹³<td>0.50" in page
    assert '<td><span class="badge pass">pass</span><td><span class="badge fail">' in page


def test_a_fit_is_rendered_again_but_is_no_baseline(run):
    data = {"x": [1.0, 2.0, 3.0, 4.0], "y": [3.5, 4.5, 6.5, 9.5]}
    conjucheck.fit(data, "y ~ x", verify=False, out="fit")
    assert run("fit --out again")[0] == 0
    assert Path("again/report.html").read_bytes() == Path("fit/report.html").read_bytes()
    assert run("good --baseline fit") == (
        2,
        "Error: fit/results.json holds a fit, not the results of a validation.\n",
    )


def test_another_failing_case_is_a_regression_though_the_count_is_the_same(built):
    found = compare(built(fail=(1,)), built(fail=(2,)))
    assert found.regressions == ["1 case fails that did not before"]
    assert found.cases == [Change("1", "pass", "fail"), Change("2", "fail", "pass")]


def test_runs_on_other_seeds_are_compared_in_total(built):
    found = compare(built(fail=(1,), seed=2, versions={"numpy": "3.0"}), built(fail=(2,)))
    assert (found.shared, found.regressions) == (0, [])
    assert Change("numpy", "2.0", "3.0") in found.versions
    assert compare(built(fail=(1,), seed=2), built()).regressions


def test_saved_cases_before_the_drawn_ones_do_not_hide_a_regression(built):
    results = built(fail=(1, 2))
    cases = [replace(results.cases[2], id="saved-0123abcd"), *results.cases]
    found = compare(replace(results, cases=cases), built(fail=(2,)))
    assert (found.shared, found.cases) == (30, [Change("1", "pass", "fail")])


def test_junit_counts_what_it_lists(built, tmp_path):
    results = built(fail=(1, 2), inconclusive=(3,), failures=[Failure("1", [MARKUP + "\x00"])])
    write_junit(results, tmp_path / "junit.xml", compare(results, built()))
    (suite,) = ElementTree.parse(tmp_path / "junit.xml").getroot()
    tags = {"tests": "testcase", "failures": "failure", "skipped": "skipped", "errors": "error"}
    found = [len(suite.findall(f".//{tag}")) for tag in tags.values()]
    assert found == [int(suite.get(name)) for name in tags] == [32, 4, 1, 0]
    assert MARKUP in suite.find("testcase/failure").text


def test_text_stays_text_in_markdown(built, tmp_path):
    results = built(fail=(1,), failures=[Failure("1", [MARKUP], {"X": MARKUP})])
    write_markdown(results, tmp_path / "summary.md")
    tokens = MarkdownIt().enable("table").parse((tmp_path / "summary.md").read_text("utf-8"))
    texts = [part.content for token in tokens for part in token.children or [token]]
    assert " ".join(MARKUP.split()) in texts
    assert f"X = {MARKUP}\n" in texts
