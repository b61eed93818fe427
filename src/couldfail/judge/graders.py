"""Turns a command, a Python function or a rubric into one kind of grader."""

import contextlib
import importlib
import json
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.words import clip
from couldfail.judge.rows import text_of
from couldfail.system import llm

Function = Callable[[Any, Any, str], object]  # takes the input, the reference and the answer
Grader = Callable[[Any, Any, str], bool]  # raises NotMeasured when it gives no verdict

_YES, _NO = ("yes", "pass", "correct", "true"), ("no", "fail", "incorrect", "false")


def _verdict(said: object, threshold: float | None) -> bool:
    if isinstance(said, Mapping):
        has_score = "score" in said and (threshold is not None or "pass" not in said)
        value = said.get("score" if has_score else "pass")
        is_valid = isinstance(value, bool) != has_score
    else:
        value, is_valid = getattr(said, "item", lambda: said)(), True  # NumPy's scalars
    if is_valid and isinstance(value, bool):
        return value
    if is_valid and isinstance(value, int | float) and math.isfinite(value):
        if threshold is None:
            raise UserError(
                "no-threshold", "the grader gives a score; pass --threshold, the lowest that passes"
            )
        return value >= threshold
    raise NotMeasured(f"the grader gave no verdict: {clip(repr(said))}")


def _last_object(text: str) -> object:
    """The last JSON object in a grader's output, as it may log before it answers."""
    for part in (text, *reversed(text.splitlines())):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(part), dict):
                return value
    return text


def of_command(command: str, threshold: float | None, seconds: float) -> Grader:
    ask = llm.by_command(command, seconds)

    def grade(question: Any, reference: Any, answer: str) -> bool:
        said = ask(json.dumps({"input": question, "reference": reference, "answer": answer}) + "\n")
        return _verdict(_last_object(said), threshold)

    return grade


def of_function(function: Function, threshold: float | None, seconds: float) -> Grader:
    """A grader that calls a Python function.

    A call that never ends cannot be stopped, so it is left behind in a thread of its own.
    """

    def grade(*given: Any) -> bool:
        result: Future[object] = Future()

        def call() -> None:
            try:
                result.set_result(function(*given))
            except BaseException as error:
                result.set_exception(NotMeasured(f"the grader raised {clip(repr(error))}"))

        threading.Thread(target=call, daemon=True).start()
        try:
            return _verdict(result.result(seconds), threshold)
        except TimeoutError:
            raise NotMeasured(f"the grader took over {seconds:g} s") from None

    return grade


def named(grader: str, threshold: float | None, seconds: float) -> Grader:
    """The grader that a user named: `module:function`, from the current folder, or else a command."""
    if not (found := re.fullmatch(r"([\w.]+):(\w+)", grader)):
        return of_command(grader, threshold, seconds)
    sys.path.append(os.getcwd())
    try:
        function = getattr(importlib.import_module(found[1].removesuffix(".py")), found[2])
    except (Exception, SystemExit) as error:
        raise UserError("bad-grader", f"cannot load {grader}: {error!r}") from None
    return of_function(function, threshold, seconds)


def of_rubric(rubric: str, ask: llm.Ask, threshold: float | None) -> Grader:
    """A grader that asks a model to apply a rubric. A rubric that holds `{answer}` is the whole prompt."""
    if "{answer}" not in rubric:
        rubric += "\n\nQuestion: {input}\nReference answer: {reference}\nAnswer to grade: {answer}\n\n"
        rubric += "Does it pass? Reply yes or no." if threshold is None else "Reply with its score alone."

    def grade(question: Any, reference: Any, answer: str) -> bool:
        parts = {"input": text_of(question), "reference": text_of(reference), "answer": answer}
        reply = ask(re.sub(r"\{(input|reference|answer)\}", lambda found: parts[found[1]], rubric))
        reply = re.sub(r"(?s)<think>.*?</think>|```\w*", "", reply).strip()
        if isinstance(said := _last_object(reply), dict):
            return _verdict(said, threshold)
        if threshold is not None and (
            score := re.match(r"(?i)[\s*]*(?:score:?)?[\s*]*(-?\d+(?:\.\d+)?)", reply)
        ):
            return float(score[1]) >= threshold
        word = re.match(r"\W*(?:(?:verdict|answer):\W*)?([a-z]+)", reply.lower())
        return _verdict(word[1] in _YES if word and word[1] in _YES + _NO else reply, threshold)

    return grade
