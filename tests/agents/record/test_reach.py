"""Whether an agent's passing runs leave any test for settling to run."""

from couldfail.agents.claims import facts
from couldfail.agents.record.packages import PackageMap
from couldfail.agents.record.reach import reach_all

FILES = """
    api/pyproject.toml api/app.py api/tests/conftest.py api/tests/unit/test_a.py api/tests/test_b.py
    jobs/pyproject.toml jobs/test_c.py web/package.json web/app.js web/app.test.js
"""


def run(folder, *selection, runner="pytest", is_scope_known=True):
    return facts.TestRun(runner, "pass", folder=folder, selection=selection, is_scope_known=is_scope_known)


def test_runs_must_reach_each_test_file_of_the_changed_language(project):
    packages = PackageMap(str(project.commit(dict.fromkeys(FILES.split(), "")).root))

    def reach(changed, *runs):
        return reach_all(runs, [changed], packages)

    assert reach("api/app.py", run("api"), run("jobs"))
    assert reach("api/app.py", run("api", "api/tests"), run("", "jobs/test_c.py"))
    assert reach("web/app.js", run("web", runner="jest"))
    assert not reach("api/app.py", run("api"))
    assert not reach("api/app.py", run("api/tests/unit"), run("jobs"))
    assert not reach("api/app.py", run("api", "-1a2"), run("jobs"))
    assert not reach("api/app.py", run("api", is_scope_known=False), run("jobs"))
    assert not reach("web/app.js", run("api"), run("jobs"))
