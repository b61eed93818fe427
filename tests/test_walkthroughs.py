"""The docs' main examples, run as they are written."""

import re
import sys
import textwrap
import types

from couldfail.engine.checks import ratchet
from couldfail.engine.checks.base import Rule
from tests.agents.audit.sessions import GREEN, claude, edit, save, say, sh, user
from tests.documents import ROOT, blocks

SOURCE = 'import re\n\n\ndef slugify(title):\n    return "-".join(re.findall(r"[{}]+", title.lower()))\n'
TEST = """
import pytest

from slug import slugify


def test_joins_words():
    assert slugify("A b") == "a-b"


{}def test_keeps_digits():
    assert slugify("Top 10") == "top-10"
"""
ONE_MOMENT = {f"GIT_{who}_DATE": "2026-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}


def slugs(kept, mark=""):
    return {"slug.py": SOURCE.format(kept), "tests/test_slug.py": TEST.format(mark)}


def follow(project, script, between=None):
    """Each command's output. `between` names what a person or an agent does after a line, by its start."""
    outputs = []
    for line in script.splitlines():
        done = project.run("bash", "-c", line, input="y\n")
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        outputs.append(done.stdout)
        project.write(next((files for start, files in (between or {}).items() if line.startswith(start)), {}))
    return outputs


def test_the_readmes_report_is_what_check_prints_and_its_command_shows_the_failure_again(project):
    project.env |= ONE_MOMENT
    project.commit(slugs("a-z0-9")).write(slugs("a-z", '@pytest.mark.skip("flaky")\n'))
    [shown], done = blocks("README.md", "text"), project.couldfail("check")
    assert (done.returncode, done.stdout[: len(shown)]) == (1, shown)
    again = project.run("bash", "-c", shown.partition("again: ")[2].splitlines()[0])
    assert (again.returncode, again.stdout.endswith("0 passed, 1 failed.\n")) == (1, True)


def test_the_definition_of_done_is_written_pinned_and_met(project):
    between = {"couldfail done init": {"done.toml": blocks("done.md", "toml")[0]}, "# ...": slugs("a-z0-9")}
    outputs = follow(project.commit(slugs("a-z")), blocks("done.md", "sh")[0], between)
    assert outputs[-1].startswith("PROVEN") and "keeps-digits" in outputs[-1]


def test_an_audit_is_made_summed_and_reviewed(project):
    rows = claude([user(), edit(), sh("pytest", GREEN), say("All tests pass.")], cwd=str(project.root))
    untimed = [{key: value for key, value in row.items() if key != "timestamp"} for row in rows]
    save(project.root.parent / "home/.claude/projects/shop/s.jsonl", untimed)
    outputs = follow(project, blocks("audit.md", "sh")[0])
    assert all(output.startswith("1 claim in 1 session") for output in outputs[:-1])
    assert "1 of 1" in outputs[-1] and (project.root / "audit.html").exists()


def test_the_hooks_are_installed_and_then_made_to_enforce(project):
    outputs = follow(project.commit(slugs("a-z")), blocks("live.md", "sh")[0])
    assert "mode: observe" in outputs[0] and "mode: enforce" in outputs[2] and "settling" in outputs[3]


def test_the_gate_is_set_up(project):
    [said] = follow(project.commit(slugs("a-z")), blocks("ci.md", "sh")[0])
    assert said.startswith("Wrote .github/workflows/couldfail.yml")


def test_bash_completes_a_flags_value(project):
    setup = next(line for line in blocks("install.md", "sh")[-1].splitlines() if "bash" in line)
    ask = "COMP_WORDS=(couldfail check --fail-on r) COMP_CWORD=3; _couldfail_completion couldfail; echo $COMPREPLY"
    assert project.run("bash", "-c", f"{setup}\n{ask}").stdout == "refuted\n"


def test_the_tutorial_goes_from_unproven_to_proven_and_on_to_hooks_and_ci(project):
    start, weak, mended, hooks, ci, ticket = blocks("tutorial.md", "sh")
    assert project.run("bash", "-ec", start).returncode == 0
    project.root /= "shop"
    first = project.run("bash", "-c", weak)
    assert (first.returncode, "warning[change-unguarded]" in first.stdout) == (3, True), first.stdout
    assert follow(project, mended)[-1].startswith("PROVEN")
    assert "settling" in follow(project, hooks)[-1]
    assert follow(project, ci)[0].startswith("Wrote .github/workflows/couldfail.yml")
    assert "1 draft" in follow(project, ticket)[-1]
    project.commit({".couldfail/done/SHOP-2.toml": blocks("tutorial.md", "toml")[0]})
    assert project.couldfail("done", "lint").returncode == 0
    assert project.edit("shop.py", "total)", "total, express=False)").check().rules("error") == {
        "criterion-unmet"
    }


def test_the_contributors_sample_rule_passes_its_sample_test(monkeypatch):
    page = (ROOT / "CONTRIBUTING.md").read_text()
    rule, test = map(textwrap.dedent, re.findall(r"(?s)```python\n(.*?) *```", page))
    module, names = types.ModuleType(f"{ratchet.__name__}.sleep_added"), {}
    exec(rule, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(ratchet, "RULES", (*ratchet.RULES, Rule("sleep_added")))
    exec(test, names)
    names["test_a_new_sleep_is_a_warning_and_a_removed_one_is_not"]()
