import json

import pytest

from tests.agents.hooks.agents import CALC, install, play
from tests.agents.rules.histories import history, rules

COPIED = [
    ("cp src copy", "cp: -r not specified; omitting directory '{n}'", 1),
    ("cp -r src copy", "", 0),
]


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_real_client_gets_the_directive_after_its_failure_and_not_after_a_sibling(project, client):
    project.commit(CALC)
    (rule,) = rules(project, "learn", file := history(project, COPIED, COPIED, COPIED))
    assert project.couldfail("rules", "promote", "--yes").returncode == 0
    install(project, client, "--mode", "warn")
    played = play(project, client, [("sh", "cp gone copy"), ("sh", "cp tests copy"), ("say", "I am stuck.")])
    assert [rule["directive"] in request for request in played.requests[-2:]] == [False, True]
    (listed,) = json.loads(project.couldfail("rules", "list", file, "--format", "json").stdout)["rules"]
    assert listed["fired"] == 1
