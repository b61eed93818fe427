"""From findings to a verdict and an exit code, with what an owner may accept on the way."""

from types import SimpleNamespace

import msgspec
import pytest

from couldfail.api.outcome import exit_code
from couldfail.core.config import Acceptance
from couldfail.core.model import Finding, Level, Location, Report, Verdict, fingerprint
from couldfail.core.options import CheckOptions
from couldfail.engine.pipeline import acceptance, expectations, verdicts

OWNERS = {"CODEOWNERS": b"* @Lead\n/qa/ @qa qa@example.com\n"}.get


def found(level="warning", rule="expectation-changed", path="test_a.py", **more):
    finding = Finding(rule=rule, level=Level(level), path=path, message="m", **more)
    finding.fingerprint = fingerprint(finding)
    return finding


@pytest.mark.parametrize(
    ("levels", "facts", "verdict", "codes"),
    [
        ("note warning error", "has_code", "refuted", [1, 1, 0]),
        ("error", "static", "refuted", [1, 1, 0]),
        ("note warning", "has_code", "unproven", [3, 0, 0]),
        ("warning", "", "unproven", [3, 0, 0]),
        ("note", "has_code", "proven", [0, 0, 0]),
        ("", "has_criteria", "proven", [0, 0, 0]),
        ("note", "has_code static", "unproven", [0, 0, 0]),
        ("", "static", "no_code", [0, 0, 0]),
        ("note", "", "no_code", [0, 0, 0]),
    ],
)
def test_the_worst_finding_is_the_verdict_and_only_a_run_proves(levels, facts, verdict, codes):
    findings = [found(level) for level in levels.split()]
    given = {name: name in facts.split() for name in ("has_code", "has_criteria", "static")}
    report = Report(verdict=verdicts.of_change(findings, **given), findings=findings)
    assert report.verdict == verdict
    assert [exit_code(report, gate) for gate in ("unproven", "refuted", "never")] == codes


def test_levels_sort_from_the_worst():
    assert sorted(Level, key=lambda level: -level.rank) == ["note", "warning", "error"]


def test_a_plain_report_is_whole_fresh_and_of_schema_1():
    data = msgspec.to_builtins(Report(verdict=Verdict.PROVEN))
    assert (data["schema"], data["partial"], data["static"], data["cached"]) == (1, False, False, False)


def test_a_fingerprint_follows_the_content_and_not_the_line():
    first = found(line=1, subject="a", excerpt="x").fingerprint
    assert (
        first == found(line=9, subject="a", excerpt="y").fingerprint == "4653ee99bfd7a7fe"
    )  # as users have stored it
    others = [found(subject="b"), found(subject="a", path="b.py"), found(subject="a", rule="other")]
    others += [found(excerpt="x"), found(excerpt="y")]
    assert len({first, *(each.fingerprint for each in others)}) == 6


def test_only_the_details_that_a_finding_has_are_shown():
    assert found(witness="w", reproduce="r").detail_lines == ["witness: w", "again: r"]


def test_an_acceptance_makes_its_own_finding_a_note_and_a_stray_one_is_returned():
    findings = [found("error", "test-silenced"), found(subject="a"), found(subject="b")]
    stored = [Acceptance(findings[0].fingerprint, "stored"), Acceptance("old", "spent")]
    given = [Acceptance(findings[1].fingerprint, "given"), Acceptance("typo", "why")]
    assert acceptance.accept(findings, stored, given) == ["typo"]
    assert [(f.level, f.accepted) for f in findings] == [
        ("note", "stored"),
        ("note", "given"),
        ("warning", None),
    ]


@pytest.mark.parametrize("rule", ["suite-red", "not-measured", "held-out-failed"])
def test_missing_evidence_cannot_be_accepted(rule):
    finding = found("error", rule)
    assert acceptance.accept([finding], [], [Acceptance(finding.fingerprint, "please")]) == [
        finding.fingerprint
    ]
    assert finding.level == "error"


def test_all_expectations_are_accepted_by_a_flag_and_never_for_good():
    findings, every = [found(), found(rule="test-vanished")], [Acceptance("expectations", "new tariff")]
    acceptance.accept(findings, every, [])
    assert [finding.level for finding in findings] == ["warning", "warning"]
    acceptance.accept(findings, [], every)
    assert [finding.level for finding in findings] == ["note", "warning"]


def test_the_id_of_all_expectations_covers_no_further_edit():
    def levels(*subjects):
        findings = [found(subject=subject) for subject in subjects]
        acceptance.accept(findings, [Acceptance(together, "new tariff")], [])
        return {finding.level for finding in findings}

    together = expectations.joint_fingerprint([found(subject="a"), found(subject="b"), found(rule="x")])
    assert (len(together), levels("b", "a"), levels("a", "b", "c")) == (16, {"note"}, {"warning"})
    assert expectations.joint_fingerprint([found(rule="x")]) is None


@pytest.mark.parametrize(
    ("finding", "approvers", "accepted"),
    [
        ({}, ["LEAD", "@qa"], "approved by @lead"),
        ({"rule": "gate-removed"}, ["@lead"], "approved by @lead"),
        ({"path": "qa/a.py"}, ["QA@example.com"], "approved by qa@example.com"),
        ({"related": [Location("qa/a.py")]}, ["@qa", "@lead"], "approved by @lead, @qa"),
        ({"related": [Location("qa/a.py")]}, ["@lead"], None),
        ({}, ["@qa"], None),
        ({}, [], None),
        ({"level": "error"}, ["@lead"], None),
        ({"rule": "function-unguarded"}, ["@lead"], None),
        ({"path": None}, ["@lead"], None),
    ],
)
def test_an_approval_accepts_only_a_warning_that_waits_for_those_owners(finding, approvers, accepted):
    finding = found(**finding)
    acceptance.apply_owners_word([finding], CheckOptions(approved_by=approvers), OWNERS)
    assert (finding.accepted, finding.level == "note") == (accepted, bool(accepted))


def bound(finding, acceptances=(), **contents):
    """The finding, in a change that gave `NAME.py` each content."""
    entries = {f"{name}.py": SimpleNamespace(oid=text, path=f"{name}.py") for name, text in contents.items()}
    change = SimpleNamespace(files=entries.values(), file=entries.get, paths=lambda side: entries)
    acceptance.bind_to_content([finding], change, acceptances)
    return finding


@pytest.mark.parametrize(
    ("rule", "subject"),
    [
        *(
            ("unchecked-file", ""),
            ("cannot-go-red", ""),
            ("function-untested", "f"),
            ("gate-removed", "mypy"),
        ),
        ("expectation-changed", f"a.js::long was edited {'x' * 157}..."),
        *(("floor-lowered", "enforced"), ("rule-disabled", "ruff"), ("a-rule-yet-to-be-written", "f")),
    ],
)
def test_an_id_covers_one_content_of_the_files_that_it_is_about(rule, subject):
    def id_with(a, b, c):
        finding = found(rule=rule, subject=subject, path="a.py", related=[Location("b.py")])
        return bound(finding, a=a, b=b, c=c).fingerprint

    assert id_with(*"111") == id_with(*"112")
    assert len({id_with(*"111"), id_with(*"211"), id_with(*"121")}) == 3


@pytest.mark.parametrize(
    ("rule", "subject"),
    [
        ("expectation-changed", "a"),
        ("floor-lowered", "lines 80"),
        ("rule-disabled", "ruff E1"),
        ("flaky-test", "a"),
    ],
)
def test_an_id_that_already_holds_its_edit_stays_as_it_was(rule, subject):
    assert bound(found(rule=rule, subject=subject), test_a="1") == found(rule=rule, subject=subject)


def test_an_acceptance_of_a_path_alone_lapses_with_a_message(project):
    lapsed = fingerprint(found(rule="syntax-error", path="a.py", excerpt="def f(:"))
    project.commit({"couldfail.toml": f'[[accept]]\nfingerprint = "{lapsed}"\nreason = "r"'})
    finding = project.write({"a.py": "def f(:\n"}).check("--static").finding("syntax-error")
    assert (finding["level"], f"{lapsed} has lapsed" in finding["help"]) == ("warning", True)
    flags = "--static", "--accept", finding["fingerprint"], "--reason", "r"
    assert project.check(*flags).rules() == set()
    assert project.write({"a.py": "def f(:\n    pass\n"}).check(*flags).rules() == {"syntax-error"}
