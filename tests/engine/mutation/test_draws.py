"""Each round of the gate is judged on other mutants."""

from couldfail.change.files import Change
from couldfail.engine.mutation.plan import plan

SOURCE = "def fee(weight, express):\n    if express and weight > 10:\n        return weight * 2 + 1\n    return 5\n"


def test_a_later_draw_takes_other_mutants_that_rerun_can_still_find(project, tmp_path):
    project.commit({"README.md": ""}).write({"fee.py": SOURCE})
    (scratch := tmp_path / "scratch").mkdir()
    change = Change.of_work_tree(project.root, "HEAD", scratch / "git")
    first, second = (
        {mutant.id: mutant.mutation.line for mutant in plan(change, draw=draw)} for draw in (0, 1)
    )
    assert {line for name, line in second.items() if name not in first} >= {2, 3}
    assert len(first) == len(second)
    assert second.keys() <= {mutant.id for mutant in plan(change, is_full=True)}
