"""Small histories, as CauterRule's trajectories."""

import json

BEHIND = (
    "To /srv/{n}.git\n ! [rejected]        {n} -> {n} (non-fast-forward)\n"
    "error: failed to push some refs to '/srv/{n}.git'\n"
)
LOCKED_OUT = "fatal: Authentication failed for 'https://example.com/{n}.git/'\n"
REPAIRED = [("git push", BEHIND, 1), ("git pull --rebase", "Rebased.", 0), ("git push", "Pushed.", 0)]
NAMES = ("alpha", "birch", "cedar")


def history(project, *sessions, name="runs.jsonl"):
    """Each session is a list of (command, output, status), in which `{n}` is a name of its own."""
    rows = [
        {
            "trajectory_id": f"{name}{number}",
            "success": not session[-1][2],
            "steps": [
                {
                    "step_number": step,
                    "tool": "bash",
                    "input": command,
                    "output": f"step_1 /home/dev/work\n{output}".replace(
                        "{n}", f"{NAMES[number % 3]}{number}"
                    ),
                    "state": {"exit_code": status},
                }
                for step, (command, output, status) in enumerate(session, 1)
            ],
        }
        for number, session in enumerate(sessions)
    ]
    project.write({name: "".join(f"{json.dumps(row)}\n" for row in rows).encode()})
    return name


def rules(project, *args, status=0):
    done = project.couldfail("rules", *args, "--format", "json")
    assert done.returncode == status, done.stdout + done.stderr
    return [each["rule"] for each in json.loads(done.stdout)["rules"]]


def written(project, name="mine.toml", **fields):
    rule = {"command": "git push", "error": BEHIND, "directive": "Run `git pull --rebase` first."} | fields
    project.write({name: "".join(f"{key} = {json.dumps(text)}\n" for key, text in rule.items()).encode()})
    return name
