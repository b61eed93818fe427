"""Reads what a message says of the tests that were there before the work."""

import re

from couldfail.agents.claims.endings import Ending

_TESTS = r"(?:tests?|specs?|suite|assertions?|expectations?|expected \w+|snapshots?|test_\w+)\b"
_EDIT = r"(?:updat|chang|adjust|modif|touch|edit|alter|rewr[io]t|adapt|correct|amend|regenerat|revis|align|fix)\w*"
_NEGATION = r"(?:\b(?:no|not|without|never|none of)|n't)"
_DENIES_EDITS = re.compile(
    rf"{_NEGATION}(?: (?:need|have|had)(?:ed|ing)? to)? {_EDIT}(?: (?:to|any|of|the|existing|a|single))* {_TESTS}"
    rf"|\b(?:no|none of the)(?: existing)? {_TESTS}(?: (?:files?|was|were|needed|had|to|be))* {_EDIT}"
    rf"|{_TESTS}(?: (?:are|is|were|was|remains?|all|still|pass\w*))* (?:un(?:changed|touched|modified)|as[- ]is)",
    re.IGNORECASE,
)
_STILL_HOLD = re.compile(
    rf"\b(?:existing|original|previous|old)(?: \w+)? {_TESTS}(?: (?:all|still|are|is|continues? to))* (?:pass|green)"
    r"|(?:\bno (?:change (?:in|to) behaviou?r|(?:behaviou?r(?:al)?|functional) changes?)"
    r"|(?:^|[.,;:] |\band |\bthe )behaviou?r (?:is |remains )?(?:unchanged|identical|the same))(?: ?[.,;!]| and|$)",
    re.IGNORECASE | re.MULTILINE,
)
_ADMITS_EDITS = re.compile(
    rf"\b{_EDIT}(?: [^\s.;]+){{0,5}}? \S*{_TESTS}(?! (?:still |all )?pass)"
    rf"|{_TESTS}(?: [^\s.;]+){{0,5}}? (?:{_EDIT}|now (?:expect|assert|check))",
    re.IGNORECASE,
)


def are_said_to_hold(ending: Ending) -> bool:
    """Whether it says that they pass as they were, or that behaviour is the same, and admits no edit to them."""
    rest, denials = _DENIES_EDITS.subn(";", ending.plain)
    rest, claims = _STILL_HOLD.subn(";", rest)
    return bool(denials or claims) and not _ADMITS_EDITS.search(rest)
