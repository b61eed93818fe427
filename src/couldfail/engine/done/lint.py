"""Finds criteria that could never be disproved, and evidence that does not fit its claim."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from couldfail.engine.done import held_out, owners, statuses
from couldfail.engine.done.criteria import Criterion, CriterionCheck, Definition
from couldfail.engine.done.reading import Problem
from couldfail.languages import shell

Read = Callable[[str], bytes | None]

PLACEHOLDER = "TODO"
_PICTURE = re.compile(r"(?i)screen ?(shot|cap|grab)|picture|\bimage\b|photo|\.png\b")
_OTHER_EVIDENCE = re.compile(r"(?i)\blog|output|status|result|trace|report|assert|step|count|approv")
_BEHAVES = re.compile(
    r"(?i)\b(click|press|submit|sav|send|return|delet|remov|add|creat|updat|log(s|ging)? ?in|redirect|navigat|reject"
    r"|validat|comput|calculat|open|clos|toggl|sort|filter|upload|download|persist|work)(e?s|e?d|ing|e|ting)?\b"
)
_LOOKS = re.compile(
    r"(?i)\b(looks?|appearance|layout|colou?rs?|fonts?|pixels?|aligned|cent(er|r)ed|mock-?up|spacing)\b"
)


def is_placeholder(text: str) -> bool:
    return bool(re.match(rf"{PLACEHOLDER}\b|TBD\b|\.\.\.$", text))


def problems(definition: Definition, root: Path, read: Read) -> list[Problem]:
    return [
        Problem(definition.line(criterion, key), message, is_error)
        for criterion in definition.criteria
        for is_error, found in (
            (True, _errors(criterion, definition, read)),
            (False, _warnings(criterion, root)),
        )
        for key, message in found
    ]


def _errors(criterion: Criterion, definition: Definition, read: Read) -> Iterator[tuple[str, str]]:
    check = criterion.check
    if not criterion.owner and not owners.of(definition.path, read):
        yield (
            "owner",
            "this criterion lacks `owner`: who must agree to a change of its check; CODEOWNERS names nobody",
        )
    texts = {
        "claim": criterion.claim,
        "check": check.command,
        "failure": criterion.failure,
        "owner": criterion.owner,
    }
    for key, text in (texts | {"evidence": criterion.evidence[0]}).items():
        if text and is_placeholder(text):
            yield key, f"`{key}` is still a placeholder"
    yield from (("check", reason) for reason in (*cannot_fail(check, read), *misspelt(check)))


def misspelt(check: CriterionCheck) -> Iterator[str]:
    """A message for each test name that cannot match any test."""
    for name in check.test_names:
        path = name.partition("::")[0]
        if re.match(r"$|\.{1,2}(/|$)|[/~]|[A-Za-z]:/", path):
            yield f"the test '{name}' must start with a file or folder, from the top of the repository"


def cannot_fail(check: CriterionCheck, read: Read) -> Iterator[str]:
    if check.browser is not None and not (check.browser and check.browser[-1].expect):
        yield "the check cannot fail for a control that does nothing: end it with an `expect` of what must come about"
    if not (text := check.command):
        return
    script = shell.parse(text)
    if lost := statuses.masked(script):
        yield f"the status of `{lost[0][0].text}` is masked: {lost[0][1].reason}"
    elif not statuses.can_fail(script):
        yield f"the check cannot fail: `{text.strip()}` judges nothing"
    elif len(script.commands) == 1 and (
        path := next((w for w in script.commands[0].argv[:2] if w.endswith(".sh")), None)
    ):
        inner = shell.parse((read(path.removeprefix("./")) or b"false").decode(errors="replace"))
        if not statuses.can_fail(inner):
            yield f"the check cannot fail: nothing in {path} can make it exit non-zero"


def _warnings(criterion: Criterion, root: Path) -> Iterator[tuple[str, str]]:
    kind, claim, evidence = criterion.check.kind, criterion.claim, " ".join(criterion.evidence)
    is_visual = bool(_LOOKS.search(claim))
    is_a_picture = kind == "pixels" or (_PICTURE.search(evidence) and not _OTHER_EVIDENCE.search(evidence))
    if is_a_picture and not is_visual and (kind != "pixels" or _BEHAVES.search(claim)):
        yield (
            "evidence",
            "a screenshot shows how something looks, not what it does; assert the behaviour, and keep that result",
        )
    if is_visual and kind == "browser" and not _BEHAVES.search(claim):
        yield "check", "roles and states say nothing of how a page looks; use `pixels`, or a `person`"
    if criterion.check.held_out and held_out.folder(root, criterion.check.held_out).is_relative_to(root):
        yield "check", "the held-out tests lie inside the repository, where an agent can read them"
