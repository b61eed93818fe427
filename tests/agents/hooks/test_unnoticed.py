from couldfail.agents.hooks import unnoticed
from couldfail.core.model import Finding, Level, MutantResult, Report, StatementResult, Verdict

GAP = Finding(rule="change-unguarded", level=Level.WARNING, path="a.py", message="", reproduce="--mutant m0")


def listed(survivors, idle):
    mutants = [
        MutantResult(f"m{number}", "a.py", line, "", "", "survived", description=what)
        for number, (line, what) in enumerate(survivors)
    ]
    statements = [StatementResult("a.py", line, line, False) for line in idle]
    return unnoticed.in_file(Report(verdict=Verdict.UNPROVEN, mutants=mutants, statements=statements), [GAP])


def test_nothing_is_listed_twice():
    assert listed([(1, "the witness"), (2, "this"), (2, "that"), (2, "that")], [4, 4, 5, 6, 9]) == [
        "line 2: no test notices this or that",
        "no test runs lines 4-6, 9",
    ]


def test_a_long_list_says_what_it_leaves_out_and_keeps_the_lines_that_never_run():
    assert listed([(line, "it") for line in range(1, 14)], [20])[-2:] == [
        "`couldfail mutate` shows the survivors on 2 other lines",
        "no test runs line 20",
    ]
