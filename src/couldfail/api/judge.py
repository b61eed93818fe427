"""Probes a grader with planted answers, and diagnoses an evaluation's results."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from couldfail.core.errors import BadOption
from couldfail.core.model import Report
from couldfail.core.text import decode_text
from couldfail.judge import diagnosis, examples, graders, probing, results
from couldfail.judge.calls import Calls
from couldfail.system import llm, state


@dataclass(frozen=True)
class ProbeOptions:
    """Either `grader`, or `rubric` with `endpoint` and `model`."""

    grader: str | None = None  # a command, or MODULE:FUNCTION
    rubric: str | None = None  # a file, or the text
    endpoint: str | None = None
    model: str | None = None
    threshold: float | None = None
    max_calls: int | None = None
    jobs: int = 4
    timeout: float = 60
    resume: bool = False


def diagnose(
    paths: Sequence[Path],
    columns: Mapping[str, str],
    scorer: str | None,
    threshold: float | None,
    reproduce: str,
) -> Report:
    return diagnosis.diagnose(results.read(paths, columns, scorer, threshold), reproduce)


def probe_grader(
    paths: Sequence[Path], columns: Mapping[str, str], options: ProbeOptions, reproduce: str
) -> Report:
    """`paths` hold the examples, and `reproduce` is the command that findings give to show them again."""
    grader, endpoint, model, threshold = options.grader, options.endpoint, options.model, options.threshold
    for_a_model = (options.rubric, endpoint, model)
    if any(for_a_model) if grader else not all(for_a_model):
        raise BadOption("give either --grader, or --rubric with --endpoint and --model")
    cases = examples.read(paths, columns)
    rubric = options.rubric and _rubric(options.rubric)
    name = hashlib.sha256(ascii((os.getcwd(), grader, rubric, endpoint, model, threshold)).encode())
    journal = state.cache_folder() / "judge-1" / name.hexdigest()[:24]
    if not options.resume:
        journal.unlink(missing_ok=True)
    if grader:
        grade = graders.named(grader, threshold, options.timeout)
    else:
        assert rubric is not None and endpoint and model
        grade = graders.of_rubric(rubric, llm.by_endpoint(endpoint, model, options.timeout), threshold)
    report = probing.run(cases, Calls(grade, options.jobs, options.max_calls, journal), reproduce)
    if not report.partial:
        journal.unlink(missing_ok=True)
    return report


def _rubric(given: str) -> str:
    try:
        return decode_text(Path(given).read_bytes()) if os.path.isfile(given) else given
    except (OSError, UnicodeDecodeError) as error:
        raise BadOption(f"cannot read the rubric {given}: {error}") from None
