"""Picks a function's effects (its writes, sends and changes of state) from its calls and assignments.

Two sorts are left out. Tests need not check logging, metrics, caches and clean-up. And a test that checks only the
result would still notice the loss of a guard, of the reply, or of a step that builds the result.
It reads `Statement.code`, so it serves every language.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from couldfail.languages.base import Function, Statement


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_INCIDENTAL = _words(
    "log logs logger logging debug print println printf eprintf echo warn trace tracer tracing span metric metrics "
    "stats statsd telemetry analytics sentry prometheus gauge histogram counter counters observe timing timer "
    "hits misses progress cache cached caches memo memos memoize lru cleanup teardown"
)
_RELEASES = _words(
    "close aclose dispose release acquire lock unlock flush shutdown stop unref wait join done"
)
_HOUSEKEEPING = re.compile(
    r"^(super\b|gc\.|cancel\(|use[A-Z]|clear(Timeout|Interval))|\b((?i:makedirs|mkdir\w*|sleep)|seek|focus)\("
    r"|\b(preventDefault|stopPropagation)\("
)
_TEMPORARY = _words("tmp temp tmpdir tempdir tmpfile tempfile scratch")
_DELETES = _words("remove unlink rm rmtree rmdir delete")
# The first word of a call that is there to raise, or to fill in its argument.
_GUARDS = _words(
    "validate check assert require ensure verify expect must should raise fail abort exit invariant authorize "
    "authenticate parse decode unmarshal scan bind read load"
)
_REPLIES = re.compile(
    r"(res|resp|response|reply|rw)\.|w\.(Write|Header)|(c|ctx)\.(?i:json|status|string|abort|body|throw)"
    r"|self\.(send_(response|header|error)|end_headers|set_(status|header)|wfile)"
    r"|(start_response|next|callback|cb|done|resolve|reject)\(|[\w.]+\((w|rw|res)[,)]"
)
_WRITES = _words(
    "save write send sendall sendmail post put patch insert add append extend push update delete remove pop clear "
    "set store persist commit exec execute executemany publish emit dispatch notify enqueue create record charge "
    "refund upload dump mark register schedule cancel revoke unlink rename"
)
_STORE = re.compile(r"^(?:del|delete) (.*)|^(.*?)(?:[-+*/%|&^?]*(?<![=!<>])=(?![=>])|\+\+|--|<-)")
_CONTAINER = re.compile(
    r"$|[\[{]|vec!|make\(|map\[|(Vec|VecDeque|String|Hash\w+|BTree\w+)::|hashlib\."
    r"|(new |\w+\.)?(list|dict|set|sorted|bytearray|defaultdict|deque|Map|Set|Array|\w+(Dict|List|Map|Set|IO|Builder))\b"
    r"|.*\b(copy|deepcopy|clone|to_vec|split|slice|collect)\([^()]*\)$|.*\.(map|filter)\(.*=>"
)
_CONSTRUCTED = re.compile(r"=(new |(\w+\.)*[A-Z]\w*[({]|\w+::new\()|:=&?(\w+\.)?(\w+\{|New\w*\()")


class EffectCandidate(NamedTuple):
    """An assignment, or a call whose result is unused, with the edit that removes it."""

    statement: Statement
    code: str
    start: int
    end: int
    replacement: str


def among(steps: Iterable[EffectCandidate], function: Function) -> list[EffectCandidate]:
    """The candidates that are effects. A lone call counts only if its name says that it writes or sends."""
    name = split_words(function.name.rpartition(".")[2])
    if is_incidental(name) or _RELEASES.issuperset(name):
        return []
    body = [_squeezed(statement.code) for statement in function.body]
    found = [s for s in steps if s.statement.kind == "logic" and _is_effect(_squeezed(s.code), body)]
    if len(found) == 1:
        subject, is_store = _subject(_squeezed(found[0].code))
        return found if is_store or _WRITES.intersection(split_words(subject)) else []
    return found


def removal(steps: list[EffectCandidate], text: str) -> tuple[int, int, str]:
    """One edit to a file's text that takes out all of these: its start, its end and what goes between."""
    starts = [step.start for step in steps[1:]]
    gaps = [text[step.end : start] for step, start in zip(steps, starts, strict=False)]
    parts = (step.replacement + gap for step, gap in zip(steps, [*gaps, ""], strict=True))
    return steps[0].start, steps[-1].end, "".join(parts)


def split_words(code: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", code)]


def is_incidental(words: Iterable[str]) -> bool:
    """Whether these words name logging, metrics, a cache or clean-up."""
    return not _INCIDENTAL.isdisjoint(words)


def _squeezed(code: str) -> str:
    return re.sub(r"^(await|void|go) |(?<![\w$]) | (?![\w$])", "", code[:400])


def _subject(code: str) -> tuple[str, bool]:
    """What is assigned to, or else what is called, without arguments; and whether it is an assignment."""
    bare, depth = "", 0
    for letter in code:
        depth -= letter == ")"
        bare += letter if depth <= 0 else ""
        depth += letter == "("
    found = _STORE.match(bare)
    return (found[1] or found[2], True) if found else (bare, False)


def _is_effect(code: str, body: list[str]) -> bool:
    subject, is_store = _subject(code)
    if is_incidental(split_words(subject)) or _REPLIES.match(code):
        return False
    root = re.escape(re.split(r"[^\w$]", subject.lstrip("*"))[0])
    declaration = re.compile(rf"(?:[\w<>\[\],]+[ >\]])*{root}(?::[^=]+)?(:?=(.*))|(?:let|var) {root}\b[^=]*$")
    made = next(filter(None, map(declaration.match, body)), None)
    if made and made[0] != code and _CONTAINER.match(made[2] or ""):
        return False
    is_constructed = bool(made and made[0] != code and _CONSTRUCTED.match(made[1] or ""))
    if is_store:
        return not is_constructed and not _is_memo(code, subject, body)
    verb = split_words(subject.rpartition(".")[2])
    is_returned = any(re.match(rf"return\b.*\b{root}\b", line) for line in body)
    if is_constructed and is_returned and not {"save", "send", "commit"}.intersection(verb):
        return False
    return not _is_idle_call(code, subject, verb)


def _is_idle_call(code: str, subject: str, verb: list[str]) -> bool:
    """Whether a call only validates its input or cleans up."""
    if _HOUSEKEEPING.search(subject) or _GUARDS.intersection(verb[:1]) or verb[:1] == ["close"]:
        return True
    if _RELEASES.intersection(verb) and code.rstrip("?").endswith("()"):
        return True
    return bool(_DELETES.intersection(verb) and _TEMPORARY.intersection(split_words(code)))


def _is_memo(code: str, target: str, body: list[str]) -> bool:
    """Whether a value is stored only so that an earlier line of the same function can hand it out next time."""
    if code not in body or not code.startswith(f"{target}="):
        return False
    holder, value = re.escape(re.sub(r"\[[^\[\]]*\]$", "", target)), code[len(target) + 1 :]
    earlier = "\n".join(body[: body.index(code)])
    if re.search(rf"(?m)^return {holder}(\[[^\]]*\])?$", earlier):
        return True
    found = re.search(rf"(?m)\b(\w+)(?:,ok)?:?={holder}(\[[^\]]*\]|\.get\([^,]*\))?(;.*)?$", earlier)
    return bool(found and re.search(rf"(?m)^return {found[1]}$|^{found[1]}=(?!{holder})", earlier)) and (
        f"return {value}" in body
    )
