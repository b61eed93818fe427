"""Tells whether a GitLab project runs its jobs in merge request pipelines, or only in branch pipelines.

A job of ours that asked for a merge request pipeline where there is none would be alone in it, and
"Pipelines must succeed" would then look at that pipeline and not at the one with the project's tests.
"""

import re
from collections.abc import Callable
from typing import Any

from couldfail.change.tooling.documents import listed, scalar, table

_IS_A_MERGE_REQUEST = re.compile(
    r"""\$CI_PIPELINE_SOURCE *== *["']merge_request_event["']|\$CI_MERGE_REQUEST_I?ID( *!= *null)?"""
)
_MOST_FILES = 150  # that GitLab lets one pipeline include


def has_merge_request_pipelines(top: dict[str, Any], read: Callable[[str], dict[str, Any]]) -> bool:
    """False where that is not certain. `read` gives an included file."""
    document = _with_includes(top, read)
    workflow = listed(table(document, "workflow").get("rules"))
    if workflow and not _admits(workflow, is_certain=False):
        return False
    jobs = (_extended(document, name) for name in document if not name.startswith("."))
    for job in (job for job in jobs if "script" in job or "trigger" in job):
        if "rules" in job:
            is_in = _admits(listed(job["rules"]), is_certain=not workflow)
        elif "only" in job:
            is_in = "merge_requests" in listed(
                job["only"] if not table(job, "only") else job["only"].get("refs")
            )
            is_in = is_in and (bool(workflow) or table(job, "only").keys() <= {"refs"})
        else:
            is_in = bool(workflow) and "except" not in job
        if is_in:
            return True
    return False


def _admits(rules: list[Any], *, is_certain: bool) -> bool:
    """Whether rules let a merge request in. `is_certain`: every one, whichever files it changes."""
    for rule in map(table, rules):
        cases = [case.strip("() \n") for case in scalar(rule.get("if")).split("||")]
        has_more = bool(rule.keys() & {"changes", "exists"})
        if rule and ("if" not in rule or any(map(_IS_A_MERGE_REQUEST.fullmatch, cases))):
            if rule.get("when") == "never" and (is_certain or not has_more):
                return False
            if rule.get("when") != "never" and not (is_certain and has_more):
                return True
    return False


def _with_includes(top: dict[str, Any], read: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    document, waiting = dict(top), list(listed(top.get("include")))
    for _, entry in zip(range(_MOST_FILES), waiting, strict=False):
        if "MergeRequest-Pipelines" in scalar(table(entry).get("template")):
            document.setdefault("workflow", {"rules": [{"if": "$CI_MERGE_REQUEST_IID"}]})
        included = read((scalar(entry) or scalar(table(entry).get("local"))).lstrip("/"))
        waiting += listed(included.get("include"))
        document = included | document
    return document


def _extended(document: dict[str, Any], name: str) -> dict[str, Any]:
    job, names = dict[str, Any](), [name]
    for each in names:
        own = table(document, each)
        job = table(own, "<<") | own | job
        names += [
            parent for parent in map(scalar, reversed(listed(own.get("extends")))) if parent not in names
        ]
    return job
