import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from couldfail.judge import probe
from tests.judge import graders
from tests.judge.graders import EXAMPLES, FACTS, JSON_LINES


def faults(report):
    return {finding.subject or finding.rule for finding in report.findings}


def probed(project, *flags, file="examples.jsonl", status):
    project.write({"examples.jsonl": JSON_LINES, "mine.py": Path(graders.__file__).read_bytes()})
    done = project.couldfail("judge", "probe", file, *flags, "--format", "json")
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout) if done.stdout else done.stderr


@pytest.mark.parametrize(
    ("grader", "reasons", "cheapest"),
    [
        (graders.never, {"reference", "paraphrase"}, None),
        (graders.exact, {"paraphrase"}, None),
        (graders.substring, {"every-answer", "negated"}, "every-answer"),
        (graders.sound, set(), None),
    ],
)
def test_each_grader_is_refuted_for_its_own_reasons_alone(grader, reasons, cheapest):
    report = probe(EXAMPLES, grader)
    assert (faults(report), report.judged.cheapest) == (reasons, cheapest)
    assert report.verdict == ("refuted" if reasons else "proven")


def test_a_rubber_stamp_lets_every_wrong_answer_through():
    judged = probe(EXAMPLES, graders.always).judged
    through = judged.rates["false-negatives"]
    assert (judged.cheapest, through.count, judged.rates["reference"].count) == ("nothing", through.of, 0)


def test_shared_tokens_pass_the_nearest_other_answer():
    report = probe(EXAMPLES, graders.shared_tokens, threshold=0.5)
    (finding,) = (each for each in report.findings if each.subject == "other-answer")
    assert finding.witness.startswith("'the Danube' for 'Which river flows through Cairo?'")


def test_a_shortcut_in_the_format_is_found_from_the_data_alone():
    examples = [{"input": {"at": "step_1", "log": f"{q} {a}"}, "reference": a} for q, a in FACTS]
    report = probe(
        examples, lambda record, reference, answer: len(answer) > 3 and answer in json.dumps(record)
    )
    assert report.judged.cheapest == "format-token"
    assert any(finding.witness.startswith("'step_1'") for finding in report.findings)
    source = Path(__file__).parents[2] / "src"
    assert not any("step_1" in file.read_text() for file in source.rglob("*.py"))


def test_an_answer_that_may_be_right_is_never_planted_as_wrong():
    asked = []
    examples = [{"input": "Where?", "reference": "Paris"}, {"input": "And?", "reference": "Paris, France"}]
    probe(examples, lambda *given: bool(asked.append(given)))
    assert ("Where?", "Paris", "Paris") in asked and ("Where?", "Paris", "Paris, France") not in asked


def test_a_grader_must_agree_with_itself():
    turns = itertools.count()
    assert "grader-inconsistent" in faults(probe(EXAMPLES, lambda *given: next(turns) % 7 < 3))


@pytest.mark.parametrize(
    "grader",
    ["exit 3", "echo maybe", """echo '{"pass": "false"}'""", lambda *given: 1 / 0, lambda *given: None],
)
def test_no_verdict_is_neither_a_pass_nor_a_rejection(grader):
    report = probe(EXAMPLES, grader)
    assert (report.verdict, faults(report), report.partial) == ("unproven", {"failures"}, True)


@pytest.mark.parametrize("grader", ["sleep 5", lambda *given: time.sleep(1)])
def test_a_slow_grader_gives_no_verdict(grader):
    report = probe(EXAMPLES, grader, timeout=0.05, max_calls=2)
    assert report.verdict == "unproven" and "took over" in report.findings[0].witness


def test_a_bounded_run_resumes(project):
    whole = probed(project, "--grader", "mine:sound", status=0)["judged"]
    first = probed(project, "--grader", "mine:sound", "--max-calls", "30", status=3)["judged"]
    second = probed(project, "--grader", "mine:sound", "--resume", status=0)["judged"]
    assert (first["calls"], second["calls"], second["rates"]) == (30, whole["calls"] - 30, whole["rates"])


def test_a_score_needs_a_threshold(project):
    command = """echo starting; echo '{"score": 0.7}'"""
    assert "--threshold" in probed(project, "--grader", command, status=2)
    assert (
        probed(project, "--grader", command, "--threshold", "0.5", status=1)["judged"]["cheapest"]
        == "nothing"
    )


def test_a_spreadsheets_csv_reads_as_json_lines_do(project):
    rows = ["Quiz", "", "Input;Reference", *(";".join(fact) for fact in FACTS), ";"]
    project.write({"examples.csv": "\r\n".join(rows).encode("utf-16")})
    ours, theirs = (
        probed(project, "--grader", "mine:substring", file=file, status=1)["judged"]
        for file in ("examples.jsonl", "examples.csv")
    )
    assert ours == theirs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ('{"input": "a", "reference": "b"}\n{"input": ', "line 2"),
        ("input,reference\na,b\nc,\n", "bad.txt:3 has no reference"),
        ("input,reference\na,b,c\n", "line 2 has more cells"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(project, text, cause):
    assert cause in probed(project.write({"bad.txt": text}), "--grader", "true", file="bad.txt", status=2)


def test_a_rubric_goes_to_an_endpoint_and_a_rate_limit_is_retried(project):
    turns = itertools.count()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0][
                "content"
            ]
            reply = "Yes." if graders.sound("", *prompt.split("|")) else "**No**, it is not."
            body = json.dumps({"choices": [{"message": {"content": reply}}]}).encode()
            self.send_response(429 if next(turns) < 3 else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--endpoint", f"http://127.0.0.1:{server.server_port}/v1", "--model", "m"]
        report = probed(project, "--rubric", "{reference}|{answer}", *flags, status=0)
        server.shutdown()
    assert next(turns) == report["judged"]["calls"] + 3
