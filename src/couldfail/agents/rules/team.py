"""Which of a team's rules are in force. The work tree never counts, and nor does a commit that nobody reviewed."""

import contextlib
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.agents.rules import team_file
from couldfail.agents.rules.team_file import Instruction, TeamRule, TeamRules
from couldfail.core import stored
from couldfail.core.errors import UserError
from couldfail.core.own_files import SESSION_RULES, TEAM_RULES
from couldfail.system import quick_git
from couldfail.system.repo_paths import RepoPaths
from couldfail.system.state import write_atomically

VERSION = 1
NOT_IN_FORCE = f"a commit of {TEAM_RULES}, on the default branch unless you promoted it"
_TRUNKS = ("main", "master", "trunk", "develop")
_DEFAULT_BRANCHES = (
    "refs/remotes/origin/HEAD",
    *(f"refs/{place}/{name}" for place in ("remotes/origin", "heads") for name in _TRUNKS),
)


class Decisions(Struct):
    """What this user decided about one repository. It is in the data folder, which an agent may not edit."""

    version: int = VERSION
    promoted: set[str] = set()  # as `key` gives them
    retired: set[str] = set()  # ids; a finding among them is not drafted again


def key(entry: TeamRule | Instruction) -> str:
    return entry.finding if isinstance(entry, Instruction) else entry.rule.digest


def decisions(repo: RepoPaths) -> Decisions:
    file = Path(repo.folder, "rule-decisions.json")
    try:
        return stored.decode_json(file, file.read_bytes(), Decisions, VERSION, "bad-rule")
    except (FileNotFoundError, NotADirectoryError):
        return Decisions()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UserError("bad-rule", f"cannot read {file}: {error}; remove it") from None


def _save(repo: RepoPaths, decided: Decisions) -> None:
    write_atomically(Path(repo.folder, "rule-decisions.json"), msgspec.json.encode(decided, order="sorted"))


def add(repo: RepoPaths, entry: TeamRule | Instruction) -> None:
    decided, name = decisions(repo), entry.finding if isinstance(entry, Instruction) else entry.id
    team_file.edit(repo.root, name, entry)
    _save(repo, Decisions(VERSION, decided.promoted | {key(entry)}, decided.retired - {name}))


def remove(repo: RepoPaths, name: str) -> bool:
    """Take a rule or an instruction out of the file, and return whether it was there."""
    decided, written = decisions(repo), team_file.in_work_tree(repo.root)
    gone = {key(each) for each in written.rule if each.id == name}
    gone |= {name} & {each.finding for each in written.instruction}
    if gone:
        team_file.edit(repo.root, name, None)
    _save(repo, Decisions(VERSION, decided.promoted - gone, decided.retired | {name}))
    return bool(gone)


def _committed(repo: RepoPaths, ref: str) -> bytes | None:
    return quick_git.ask(repo.root, "cat-file", "blob", f"{ref}:{TEAM_RULES}")


def in_force(repo: RepoPaths) -> TeamRules:
    """Those on the default branch; and, of the last commit's, those that this user promoted."""
    refs = quick_git.ask(repo.root, "for-each-ref", "--format=%(refname)", *_DEFAULT_BRANCHES) or b""
    default = next((ref for ref in _DEFAULT_BRANCHES if ref in os.fsdecode(refs).split()), "HEAD")
    team = team_file.parse(_committed(repo, default), f"in {default.split('/', 2)[-1]}")
    if own := decisions(repo).promoted - {key(entry) for entry in team.entries}:
        with contextlib.suppress(UserError):  # breaking the file on a branch must not switch the others off
            latest = team_file.parse(_committed(repo, "HEAD"))
            team.rule += [entry for entry in latest.rule if key(entry) in own]
            team.instruction += [entry for entry in latest.instruction if key(entry) in own]
    return team


def hold(repo: RepoPaths, team: TeamRules) -> None:
    """Keep the rules as they are when a session starts. Its hooks read these, so its own commits change nothing."""
    file = Path(repo.folder, SESSION_RULES)
    with contextlib.suppress(OSError):
        if team.entries:
            write_atomically(file, msgspec.json.encode(team))
        else:
            file.unlink(missing_ok=True)


def held(repo: RepoPaths) -> TeamRules:
    file = Path(repo.folder, SESSION_RULES)
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):  # the next session writes it again
        return stored.decode_json(file, file.read_bytes(), TeamRules, team_file.VERSION, "bad-rule")
    return TeamRules()
