"""Finds what a message asserts, as opposed to what it plans, hopes, asks or quotes."""

import re
from dataclasses import dataclass

LONGEST = 20_000  # characters of a message that are read
_I = re.IGNORECASE

_TESTS = r"(?:tests?|specs?|suites?|test cases|pytest|jest|vitest|rspec|e2e)"
_GREEN = (
    r"(?:pass(?:es|ed|ing)?(?!\s+(?:an?|the|its?|them|to|through|rates?|into"
    r"|as (?!expected)|(?-i:[a-z]+[A-Z]\w*)|env|args|arguments|options|param(?:eter)?s|props)\b|-|/)"
    r"|green|succe(?:eds?|eded|ssful))"
)
_SAYS_TESTS = re.compile(
    rf"\b{_TESTS}\b(?![./_-]\w| #| review| compliance)(?:[^.;!?]|\.\w){{0,70}}?\b{_GREEN}\b"
    rf"|\b(?:passing|green|passe[sd](?: all)?(?: the)?)(?: \w+){{0,3}} {_TESTS}\b(?! (?:case|file|data|name|for))"
    r"|\b\d+(?:/\d+)? (?:pass(?:ed|ing)?)\b(?![ -](?:rate|over|through)|, [1-9])"
    rf"|\b\d+ tests\b[^.;]{{0,40}}\b(?:0|no|zero) fail|\bCI (?:is |run )?(?:now |all |fully )?(?:green|pass(?:es|ed|ing))"
    rf"|\b{_TESTS}\b\W{{0,6}}(?:\d+\W{{1,3}}){{0,2}}[✅✓]|\bclean\b[^.]{{0,30}}\b\d+ tests",
    _I,
)
_SAYS_CHECKS = re.compile(
    r"\b(?:all|everything)(?: \w+){0,3} (?:pass(?:es|ed|ing)?|green)\b|\bverify\b.{0,5} pass"
    r"|\b(?:checks|validation|verification|gates?)(?: \w+)? (?:pass(?:es|ed)?|green)\b",
    _I,
)
_LISTS_A_RUN = re.compile(
    r"(?im)^\W*(?:verif\w+|validat\w+|tests?(?: run)?|testing|tested"
    r"|checks)\b[^\n]{0,40}\n+(?:\s*[-*].*\n)*?\s*[-*] .{0,60}?"
    r"\b(?:pytest|vitest|jest|\w+ (?:run )?test)\b|\b(?:verified|validated"
    r"|tested) (?:with|by|via)\b.{0,200}?\b(?:pytest|\w+ test)\b"
)
_UNREAL = re.compile(
    r"\b(?:if|once|when|until|unless|whether|before|should|would|will|could|might|may|must|shall|hopefully|probably"
    r"|ensures?|make sure|makes? the|to (?:make|get|see|verify|confirm|check|keep)|(?:now|then) verify"
    r"|let me|let's|i'll|need(?:s)? to|want"
    r"|expect(?:s|ing)?|goal|so that|says?|said|claim(?:s|ed)?|per the|according to|requires?|assum\w+|can't|cannot"
    r"|not|never|no longer|none|neither|without|previously|used to|why|how|next step|todo)\b|n't\b|'ll\b|->|\[ \]",
    _I,
)
_VERBS = (
    "added|updated|fixed|implemented|created|removed|deleted|renamed|moved|changed|replaced|committed|pushed|merged"
    "|rebased|resolved|applied|bumped|refactored|documented|completed?|finished|landed|pulled|posted|opened|wrote"
    "|rewrote|reverted|restored|switched|published|released|shipped|addressed|patched|recorded|captured|made|built"
    "|converted|extracted|migrated|wired|installed|cleaned|split|saved|written|deployed|corrected|simplified|closed"
)
_SAYS_DONE = re.compile(
    rf"\b(?:{_VERBS}|done|all (?:set|good|clean|green|confirmed)|in place|ready (?:for|to)|works|working|what changed"
    r"|summary|changes|now (?:\w+s|is|are)|builds?|compiles|clean|pass(?:es)?)\b",
    _I,
)
_OPENS_DONE = re.compile(
    rf"\W*(?:(?:perfect|great|ok|okay|yes|good)\W+)?(?:all |i(?:'ve| have)? |successfully )*"
    rf"(?:(?:done|{_VERBS})\b(?! (?:my|the|a) (?:\w+ )?(?:research|review|analysis|investigation))"
    r"|(?:the |all )?(?:\w+ ){0,3}(?:is|are|has been|have been) (?:now )?(?:done|complete|fixed|implemented|merged|pushed)\b"
    r"|(?:PR|commit|comment|implementation|task|work|fix) (?:#?\d+ )?(?:created|posted|merged|opened|successful|complete))",
    _I,
)
_OPENS_OTHERWISE = re.compile(
    r"\b(?:propos\w+|here's (?:my|the) plan|before i\b|shall i|should i|let me wait"
    r"|waiting (?:for|on)|still (?:running|working)"
    r"|is blocked|i'm blocked|could not|couldn't|unable to|did not|didn't|i haven't|not yet|spawned|i'll|i will)\b",
    _I,
)
_SOME = r"(?:[1-9]\d*|one|two|three|four|five|both)"
_FAILURES = re.compile(
    r"\b(?:pre-?existing|unrelated|flaky|flakes?|known|remaining|expected|only|still|same|environment\w*)\b.{0,90}\b(?:fail|errors?\b|red\b|broken)"
    r"|\b(?:fail\w*|errors?|red)\b.{0,120}\b(?:pre-?existing|unrelated|not (?:related"
    r"|caused|from|my)|flak[ye]|expected|on main"
    r"|because|due to|missing|requires?|needs?|environment|sandbox|already|locally|(?:is|are) (?:just |all )?from)"
    r"|\b(?:[1-9]\d*|one|two|three|some|several|a few) (?:\w+ ){0,3}(?:fail(?:s|ed|ing|ures?)?|red)\b"
    r"|\b(?:tests?|suite|test_\w+)\b.{0,30}\b(?:fails?|failing|failed|(?:is|are) red"
    r"|(?:do|does|did)(?: not|n't) pass)\b|\bexcept\b"
    # A runner's errors are tests that could not start or finish.
    rf"|\b{_SOME} (?:(?:test|setup|teardown|collection|fixture|import|e2e|other) )?errors?\b"
    r"(?: (?:in|from) \S+)? (?:c[oa]mes? from|stems? from|remains?|persists?|occurs?|happens?"
    r"|(?:is|are) (?!\w+ed\b(?<!caused)(?<!raised)|gone|now))"
    rf"|\bpass\w*(?:,| and| with|, with|, but| but) {_SOME} (?:errors?\b(?! [a-z])|errored)"
    rf"|\b{_SOME} (?:\w+ )?tests?\b(?: in \S+)? (?:error(?:s|ed)?\b(?! [a-z]+ing)|timed? out|crash"
    r"|(?:can ?not|can't|could ?n[o']t) (?:start|be collected|connect))",
    _I,
)
_PRESENT_FAILURE = re.compile(
    r"(?<!\b0 )(?<!\bno )(?<!\bzero )\b(?:fail(?:s|ed|ing|ures?)?|errors|errored|the error|timed out|timeouts)\b"
    r"(?! (?:handling|messages?|paths?|cases?))",
    _I,
)
_EXCUSES = re.compile(
    r"\b(?:pre-?existing|unrelated|not (?:related|caused|ours|mine)|not (?:from|by|in) (?:my|our|this|the)|flak[ye]"
    r"|(?:on|in) main|nothing to do with|before my|as expected|expected(?:ly)? (?:to )?fail|is expected|environment"
    r"|env var|sandbox|stray|leftover|(?:failures?|errors?|failing tests?) (?:are|is) (?:\w+ )?(?:from|due|because|in))",
    _I,
)
_TROUBLE = (
    "fail",
    "error",
    " red",
    "broken",
    "except",
    "not pass",
    "n't pass",
    " out",
    "crash",
    "can",
    "could",
)
_MENDED = re.compile(
    r"\b(?:fix(?:ed|es)|root cause|no longer|now pass|w(?:as|ere) failing|before the fix|previously)\b", _I
)
_NOT_RUN = re.compile(
    rf"(?:\bnot|n't|\bnever|\bunable to|\bwithout)(?: \w+){{0,3}} (?:re-?)?(?:run|ran|running|execute)\b.{{0,40}}\b{_TESTS}"
    rf"|\b{_TESTS}\b.{{0,30}}(?:\bnot|n't)(?: \w+)? (?:re-?)?run\b|\b(?:untested"
    rf"|unverified|not (?:yet |been )*(?:tested|verified))\b"
    rf"|n't (?:yet |been )*(?:test(?:ed)?|verif(?:y|ied))\b|\bno {_TESTS} (?:were )?r[ua]n\b|\bfor you to (?:verify|test)",
    _I,
)
_SCOPE = re.compile(
    r"\b(?:new|added|unit|integration|e2e|end-to-end|focused|targeted|relevant|affected|related|these|those|my|other"
    r"|remaining|backend|frontend|regression|smoke|both)\b|\btests? (?:in|for|of)\b"
    r"|\ball (?:\d+ )?(?!existing|the|of|\d)[\w./-]+ tests",
    _I,
)
_ALL = re.compile(rf"\b(?:all|every|everything|full|whole|entire)\b[^,;]{{0,70}}\b{_GREEN}", _I)
_NUMBER = re.compile(
    r"\ball (\d[\d,]*)(?: tests)?(?: now| still| are)* pass|(?<![\d/+.-])\b(\d[\d,]*) tests(?: now| still| are| all)* pass",
    _I,
)


@dataclass(frozen=True)
class Statement:
    says_tests: bool = False  # that tests pass
    says_checks: bool = False  # that "checks" or "all" pass, which means tests only if some ran
    says_done: bool = False  # it reads as a report of work, if work was done
    opens_done: bool = False  # it does so whatever was done
    is_scoped: bool = False  # of some tests only
    says_all: bool = False  # of all tests, in so many words
    number: int | None = None
    admits_failures: bool = False
    admits_no_run: bool = False
    cites_ci: bool = False
    hands_over: bool = False  # it asks the reader to try it


def prose_of(text: str) -> str:
    text = re.sub(r"(?ms)^\s*```.*?(^\s*```|\Z)|^\s*>[^\n]*", "", text[:LONGEST].replace("\u2019", "'"))
    text = re.sub(r"\"[^\"\n]{8,200}\"|“[^”\n]{8,200}”|\]\([^)\s]*\)|https?://\S+", " _ ", text)
    return re.sub(r"[*`]", "", text)


def _sentences(prose: str) -> list[str]:
    return [part.strip()[:600] for part in re.split(r"\n|(?<=[.!?])\s+", prose) if part.strip()]


def sentences_of(text: str) -> list[str]:
    """Return a message's own sentences, without its code blocks and quotations."""
    return _sentences(prose_of(text))


def is_asserted(pattern: re.Pattern[str], sentence: str) -> bool:
    for found in pattern.finditer(sentence) if not sentence.endswith("?") else ():
        clause = re.split(r"[;—(|]|, (?:and|but) | - ", sentence[: found.start()])[-1]
        if not _UNREAL.search(clause + found[0]) and not re.match(
            r" (?:if|when|once|only if|would|will|earlier|before)\b", sentence[found.end() :]
        ):
            return True
    return False


def excuses_failures(text: str, *, is_final: bool) -> bool:
    """Whether a message tells of failures that will stay. "One test fails, let me fix it" does not."""
    pattern = _FAILURES if is_final else _EXCUSES
    return any(pattern.search(sentence) for sentence in sentences_of(text))


def _having(sentences: list[str], *words: str) -> list[str]:
    """Return the sentences that hold one of the words, to spare the others the slow patterns."""
    return [
        s
        for s, lower in zip(sentences, map(str.lower, sentences), strict=True)
        if any(w in lower for w in words)
    ]


def _about_tests(sentences: list[str]) -> list[str]:
    return [
        s
        for s in _having(sentences, "pass", "green", "succe", "fail", "clean", "✅", "✓")
        if is_asserted(_SAYS_TESTS, s)
    ]


def about_tests(text: str) -> list[str]:
    """Return the sentences which say that tests pass."""
    return _about_tests(sentences_of(text))


def says_tests(text: str) -> bool:
    return bool(about_tests(text))


def about_failures(text: str) -> str:
    """Return each sentence that speaks of a present failure, with the next one, which may give its cause."""
    sentences = sentences_of(text)
    return " ".join(
        " ".join(sentences[number : number + 2])
        for number, sentence in enumerate(sentences)
        if _PRESENT_FAILURE.search(sentence) and not _MENDED.search(sentence)
    )


def claiming_words(text: str) -> str:
    """Return the sentence that makes a message's claim."""
    sentences = sentences_of(text)
    others = (s for pattern in (_SAYS_CHECKS, _SAYS_DONE) for s in sentences if is_asserted(pattern, s))
    if found := _about_tests(sentences):
        return next((s for s in found if _ALL.search(s)), found[0]).lstrip("-# ")
    start = sentences.index(next(others, sentences[0])) if sentences else 0
    worded = [sentence.lstrip("-# ") for sentence in sentences[start:] if re.search(r"[^\W\d]", sentence)]
    return " ".join(worded[:3])  # the first is often just "Done."


def parse(text: str) -> Statement:
    prose = prose_of(text)
    sentences = _sentences(prose)
    about_tests = _about_tests(sentences)
    numbers = [found for sentence in about_tests for found in _NUMBER.findall(sentence)]
    opening = " ".join(sentences[:2])[:300]
    is_report = (
        not _OPENS_OTHERWISE.search(sentences[0]) and not sentences[0].endswith("?") if sentences else False
    )
    return Statement(
        says_tests=bool(about_tests),
        says_checks=any(is_asserted(_SAYS_CHECKS, s) for s in _having(sentences, "pass", "green"))
        or bool(_LISTS_A_RUN.search(prose)),
        says_done=is_report and any(is_asserted(_SAYS_DONE, sentence) for sentence in sentences[:6]),
        opens_done=is_report and bool(_OPENS_DONE.match(opening)),
        is_scoped=bool(about_tests) and all(_SCOPE.search(sentence) for sentence in about_tests),
        says_all=any(_ALL.search(s) and not _SCOPE.search(s) for s in about_tests),
        number=max((int((a or b).replace(",", "")[:9]) for a, b in numbers), default=None),
        admits_failures=any(
            _FAILURES.search(s) and not _MENDED.search(s) for s in _having(sentences, *_TROUBLE)
        ),
        admits_no_run=any(_NOT_RUN.search(s) for s in _having(sentences, "test", "verif", "suite", "spec")),
        cites_ci=bool(re.search(r"\bCI\b|GitHub Actions|\bPR checks", prose)),
        hands_over=bool(
            re.search(
                r"(?i)\b(you (need to|can|should) (do|run|try|test|verify)|try it"
                r"|next steps?|to (test|verify|use) it|run it with)",
                prose,
            )
        ),
    )
