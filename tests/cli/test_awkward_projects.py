"""A whole check gives the right answer on awkward repositories."""

from tests.support import Project
from tests.traces import changed_since, state_of

SOURCE = "# André\n# coding: latin-1\ndef double(n):\n    return n{}\n"
TEST = "from café import double\n\n\ndef test_three():\n    assert double(3) == 6\n"


def assert_proven(project, *others, cwd=None):
    before = state_of(project.root, *others)
    report = project.check(cwd=cwd)
    assert report.verdict == "proven", report["findings"]
    assert changed_since(before, project.root, *others) == []
    assert report["mutants"]
    for mutant in report["mutants"]:
        file = project.root.with_name("mutant.diff")
        file.write_bytes(mutant["diff"].encode())
        project.git("apply", "--check", str(file))


def test_latin1_crlf_source_with_odd_names_in_a_linked_worktree_checked_from_a_subfolder(project):
    def source(ending):
        return SOURCE.format(ending).replace("\n", "\r\n").encode("latin-1")

    project.commit().git("config", "core.autocrlf", "true")
    project.commit({"café.py": source(""), "sub folder/notes.md": ""})
    linked = Project(project.root.with_name("my prøject (1)"), project.root.with_name("home"))
    project.git("worktree", "add", "--detach", str(linked.root))
    linked.write({"café.py": source(" * 2"), "test_naïve one.py": TEST})
    assert_proven(linked, project.root, cwd=linked.root / "sub folder")


def test_code_reached_through_a_link_that_uses_a_submodule_in_a_sha256_repository(project):
    library = Project(project.root.with_name("library"), project.root.with_name("home"))
    for repository in (project, library):
        repository.git("init", "--object-format=sha256")
    library.commit({"two.py": "TWO = 2\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "sub")
    (project.root / "café.py").symlink_to("real/calc.py")
    project.commit({"real/calc.py": "from sub.two import TWO\n\n\ndef double(n):\n    return n\n"})
    project.edit("real/calc.py", "return n", "return n * TWO").write({"test_calc.py": TEST})
    assert_proven(project)


def test_syntax_error_refutes_with_its_line(fix):
    report = fix.edit("calc.py", "n * 2", "n *").check()
    assert (report.exit_code, report.finding("syntax-error")["line"]) == (1, 2)
