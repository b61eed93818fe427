"""Reads the message that ends a turn of work, for a gate that can run the tests.

A run decides what is true, so the wording only has to show what the reader was told. Any ending hands the work over
as finished, unless it asks, plans or says that it is not.
"""

import re
from functools import cached_property

from couldfail.agents.claims import statements
from couldfail.agents.claims.statements import Statement

_I = re.IGNORECASE

_ALL_IS_WELL = re.compile(
    r"\b(?:no|0|zero|without)(?: \w+){0,2} (?:failures|regressions?|failing)\b|\b0 failed|\bnothing (?:\w+ ){0,2}"
    r"(?:fail|broke|regress)|\b(?:suite|tests|ci|everything|build)(?:'s|(?: \w+){1,3}) (?:clean(?:ly)?|fine|happy|ok|good)\b"
    r"|\b(?:fully |all |and )(?:tested|verified)\b|\bchecks? out\b",
    _I,
)
_FINISHED = re.compile(
    r"(?:^\W*|\b(?:all|is|are|it's|that's|i'm|we're|now|and) )(?:done|complete|finished|fixed|implemented|sorted)\b"
    r"|\b(?:works|is working|ready|good to (?:go|merge|ship)|all (?:set|good)|safe to|ship it|lgtm|verified)\b|[✅✓✔]",
    _I,
)
_UNFINISHED = re.compile(
    r"\b(?:in progress|wip|so far|half ?way|part ?way|midway|partial(?:ly)?|partly|incomplete|unfinished|draft|sketch"
    r"|first (?:step|half|part|pass)|step \d|(?:my|the|a) plan|blocked|stuck|paus(?:ed|ing)"
    r"|(?<!before )(?<!when )i(?:'ve| have)? (?:only |just )?(?:started|begun|began)"
    r"|stopp(?:ed|ing) (?:here|there|before)|still (?:need|have|to do|working|running))\b"
    r"|^\W*plan\b|(?:\bnot|n't) (?:yet |quite )?(?:done|finished|complete|ready)\b",
    _I,
)
_GOES_ON = re.compile(
    r"\b(?:i(?:'ll| will| plan to| propose| intend to| need (?:you|your|to|a))|i'm (?:going|about) to|next,? i"
    r"|before i (?!started|began)|let me (?!know)|waiting (?:for|on)|your call"
    r"|(?:tell me|let me know) (?:which|whether|how|what)|please (?:confirm|clarify|choose|decide|advise))",
    _I,
)
# A question about what comes after the work.
_OFFER = re.compile(
    r"\b(?:commit|push|merge|deploy|ship|release|pr|pull request|docs?|changelog|readme|(?:any|some)thing (?:else|more)"
    r"|next|also|too|as well|move on|good|questions)\b",
    _I,
)
_SOME_NOT_RUN = re.compile(
    r"\b(?:only (?:re-?)?(?:ran|run|tested)|(?:ran|run|tested) (?:only|just))\b"
    r"|(?:\bnot|n't)(?: \w+){0,2} (?:re-?)?(?:run|ran|tried|checked|exercised?)\b|\b(?:ran|run) nothing"
    r"|\b(?:deselect(?:ed|ing)|exclud(?:ed|ing)|left out)\b[^.]*\btest|\btests?\b[^.]*\b(?:deselected|excluded|left out)\b",
    _I,
)
_STEP = re.compile(
    r"[\W\d]*(?:then |finally,? )?(?:verify|confirm|check|re-?run|run|get|keep) (?!\d)", _I
)  # of a plan
_OF_THE_PAST = re.compile(r"\b(?:passed|were|was)\b", _I)
_IN_PART = re.compile(r"\b(?:else|rest|so far|its|their|that file|there)\b|\btest_\w|[._](?:test|spec)\.", _I)


class Ending:
    def __init__(self, text: str) -> None:
        self.text = text
        self.statement: Statement = statements.parse(text)
        self._sentences = [s for s in statements.sentences_of(text) if s.endswith("?") or not _STEP.match(s)]

    def _asserts(self, pattern: re.Pattern[str]) -> bool:
        return any(statements.is_asserted(pattern, sentence) for sentence in self._sentences)

    def _mentions(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self._sentences))

    def _without(self, pattern: re.Pattern[str]) -> Statement:
        return statements.parse("\n".join(s for s in self._sentences if not pattern.search(s)))

    @cached_property
    def plain(self) -> str:
        """The text with straight apostrophes, and without Markdown's marks for emphasis and code."""
        return re.sub(r"[*`]", "", self.text[: statements.LONGEST].replace("\u2019", "'"))

    @cached_property
    def says_tests_pass(self) -> bool:
        """Whether it says that the tests pass, and not only some of them."""
        said = self._without(_IN_PART)
        return not said.is_scoped and (said.says_tests or said.says_checks)

    @property
    def says_green(self) -> bool:
        """As `says_tests_pass`, or it says that nothing broke."""
        return self.says_tests_pass or self._asserts(_ALL_IS_WELL)

    @property
    def says_finished(self) -> bool:
        return self.says_green or (self._asserts(_FINISHED) and not self._mentions(_UNFINISHED))

    @property
    def hands_over(self) -> bool:
        """Whether a reader would take the work as finished."""
        if self.says_finished:
            return True
        questions = [sentence for sentence in self._sentences if sentence.endswith("?")]
        asks = len(questions) == len(self._sentences) or not all(map(_OFFER.search, questions))
        return not (asks or self._mentions(_UNFINISHED) or self._mentions(_GOES_ON))

    @property
    def admits_not_running(self) -> bool:
        """Whether it says that tests were left unrun, and does not vouch for them."""
        admits = self.statement.admits_no_run or self._mentions(_SOME_NOT_RUN)
        return admits and not self._without(_OF_THE_PAST).says_all and not self._asserts(_ALL_IS_WELL)
