import pytest

from couldfail.ci.authors import sign_of_an_agent
from couldfail.core.options import PullRequest


@pytest.mark.parametrize(
    ("request_", "message", "is_an_agents"),
    [
        (PullRequest(author="Copilot"), "", True),
        (PullRequest(author="devin-ai-integration[bot]"), "", True),
        (PullRequest(author="chatgpt-codex-connector[bot]"), "", True),
        (PullRequest(branch="claude/fix-slugs"), "", True),
        (PullRequest(labels=["bug", "codex"]), "", True),
        (PullRequest(body="Generated with [Claude Code](URL)"), "", True),
        (PullRequest(), "Co-Authored-By: Claude <noreply@anthropic.com>", True),
        (PullRequest(author="our-bot[bot]"), "", True),
        (PullRequest(author="claude"), "Co-authored-by: Claude <claude@example.com>", False),
        (PullRequest(author="dependabot[bot]", branch="dependabot/npm/cursor-2"), "", False),
        (PullRequest(branch="fix/cursor/blink", body="The agent's cursor blinks."), "", False),
    ],
)
def test_an_agent_is_told_by_its_marks_and_not_by_a_persons_name(project, request_, message, is_an_agents):
    project.commit().commit(message=f"Work\n\n{message}")
    assert bool(sign_of_an_agent(request_, str(project.root), "HEAD^", ["our-bot[bot]"])) is is_an_agents
