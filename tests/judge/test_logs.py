"""The files of real evaluation tools. `real/quiz.py` says how they were made."""

import json
import random
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from couldfail.core import limits
from couldfail.core.errors import UserError
from couldfail.judge import examples, probe, results
from couldfail.judge.diagnosis import diagnose
from tests.judge.real import quiz


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with tarfile.open(Path(quiz.__file__).with_name("results.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder


def only(folder, pattern="*"):
    return min(folder.glob(pattern))


def said(*paths):
    report = diagnose(results.read(paths))
    findings = [(finding.rule, finding.level, finding.message) for finding in report.findings]
    return report.verdict, findings, report.checks, report.judged


def verdicts(path, **options):
    return [(each.case, each.passed) for each in results.read([path], **options).decided]


def refusal(*paths, **options):
    with pytest.raises(UserError) as caught:
        results.read(paths, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("tool", "prefix", "name"),
    [
        ("inspect", "mockllm/", str),
        *((tool, "", quiz.question) for tool in ("promptfoo", "promptfoo-lines", "deepeval")),
    ],
)
def test_a_tools_files_give_the_diagnosis_of_the_same_results_in_csv(real, tmp_path, tool, prefix, name):
    rows = [f"{prefix}{m},{name(case)},{quiz.verdict(m, case)}" for m in quiz.MODELS for case in quiz.CASES]
    (table := tmp_path / "results.csv").write_text("\n".join(["model,case,verdict", *rows]))
    assert said(real / tool) == said(*sorted((real / tool).iterdir())) == said(table)
    assert [rule for rule, *_ in said(table)[1]] == ["shared-failures", "unpassed-cases"]


def test_the_command_takes_several_logs_and_points_into_the_right_one(real, project):
    first, second = sorted((real / "inspect").iterdir())
    done = project.couldfail("judge", "diagnose", str(first), str(second), "--format", "json")
    assert done.returncode == 3
    assert json.loads(done.stdout)["findings"][0]["path"] == str(first)


@pytest.mark.parametrize(
    ("one", "copy"),
    [
        ("inspect", "inspect-converted"),
        ("promptfoo", "promptfoo-lines"),
        ("deepeval-chat", ".deepeval"),
        ("inspect",) * 2,
    ],
)
def test_a_result_that_is_given_twice_counts_once(real, one, copy):
    assert results.read([real / one, real / copy])[:2] == results.read([real / one])[:2]


def test_each_epoch_is_a_run_of_its_case_and_the_first_scorer_is_said_to_be_the_one_read(real):
    assert verdicts(real / "inspect-scorers") == [("1", True), ("2", False), ("5", True)] * 2
    (remark,) = results.read([real / "inspect-scorers"]).remarks
    assert remark.reason == "only match was read; --scorer chooses halves, traits.right, traits.short"


def test_partial_credit_passes_only_by_a_threshold_and_an_unscored_sample_is_left_out(real):
    log = real / "inspect-scorers"
    assert verdicts(log, scorer="halves") == [("1", False), ("2", False)] * 2
    assert verdicts(log, scorer="halves", threshold=0.5) == [("1", True), ("2", False)] * 2
    assert "case 1: the verdict '0.8' is a score; pass --threshold" in refusal(log, scorer="traits.short")
    assert verdicts(log, columns={"verdict": "scores.traits.value.right"}) == verdicts(log)
    assert "it has match, halves, traits.right" in refusal(log, scorer="exact")


def test_samples_that_crashed_never_ran_or_were_not_scored_are_no_failures(real):
    stopped = results.read([real / "inspect-stopped"])
    assert ([each.passed for each in stopped.decided], stopped.undecided) == ([True, False, True], 3)
    assert "stopped with 1 sample to go" in stopped.remarks[0].reason
    assert results.read([real / "inspect-unscored"])[:2] == ([], 2)


def test_a_killed_run_has_no_final_header(real, tmp_path):
    data = only(real / "inspect-stopped").read_bytes().replace(b"header.json", b"absent.json")
    (tmp_path / "killed.eval").write_bytes(data)
    assert verdicts(tmp_path) == verdicts(real / "inspect-stopped")


def test_cases_are_told_apart_by_task_and_are_followed_through_a_shuffle(real):
    both = results.read([real / "inspect", real / "inspect-scorers"]).decided
    assert {"quiz/1", "chat/1"} <= {each.case for each in both}
    named = results.read([real / "inspect-shuffled"], {"cause": "input"}).decided
    assert len(named) == 8 and len({(each.case, each.cause) for each in named}) == 4


def test_promptfoos_repeats_and_prompts_are_runs_of_a_case_and_no_assertion_is_no_verdict(real):
    log = real / "promptfoo-repeats"
    assert verdicts(log) == [
        (case, True) for case in ("one", quiz.question(2), f"{quiz.question(7)}, 49") for _ in range(4)
    ]
    assert results.read([log]).undecided == 4
    assert verdicts(log, scorer="right") == [(quiz.question(2), False)] * 4
    assert verdicts(log, threshold=0.9).count((quiz.question(2), False)) == 4
    assert len({each.model for each in results.read([log], {"model": "prompt.label"}).decided}) == 2


def test_deepevals_metrics_keep_their_own_thresholds_unless_one_is_given(real):
    def passed(**options):
        return [said for _, said in verdicts(real / "deepeval-metrics", **options)]

    assert (passed(), passed(scorer="half")) == ([True, False], [True, True])
    assert passed(scorer="Half", threshold=0.6) == [False, False]
    assert "with --scorer" in refusal(real / "deepeval-metrics", threshold=0.6)
    assert verdicts(real / "deepeval-chat") == [(quiz.question(1), False)]


@pytest.mark.parametrize(
    ("name", "models"), [("{model}.json", 2), ("{model}/test_run_1.json", 2), ("test_run_{n}.json", 1)]
)
def test_deepeval_runs_that_name_no_model_are_told_apart_only_where_the_user_did(
    real, tmp_path, name, models
):
    for n, file in enumerate((real / "deepeval").iterdir()):
        run = json.loads(file.read_text())
        copy = tmp_path / name.format(n=n, **run.pop("hyperparameters"))
        copy.parent.mkdir(exist_ok=True)
        copy.write_text(json.dumps(run))
    assert len({each.model for each in results.read([tmp_path]).decided}) == models


def test_a_folder_may_hold_other_files_but_no_damaged_log(real, tmp_path):
    (tmp_path / "eval-set.json").write_text('{"eval_set_id": "a"}')
    assert "holds no log" in refusal(tmp_path)
    shutil.copytree(real / "inspect", tmp_path / "logs")
    assert verdicts(tmp_path) == verdicts(real / "inspect")
    assert "eval-set.json" in results.read([tmp_path]).remarks[0].reason
    (tmp_path / "cut.eval").write_bytes(only(real / "inspect", "*.eval").read_bytes()[:9000])
    assert "cut.eval: the archive is damaged or cut short" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("folder", "cause"), [("inspect-no-samples", "holds no samples"), ("promptfoo-csv", "-o results.json")]
)
def test_an_export_without_the_results_says_how_to_get_them(real, folder, cause):
    assert cause in refusal(only(real / folder))


@pytest.mark.parametrize(
    ("limit", "cause"), [("UNPACKED_BYTES", "unpacks past"), ("REPORT_BYTES", "is above")]
)
def test_an_archive_that_would_unpack_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    with zipfile.ZipFile(tmp_path / "big.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1_epoch_1.json", " " * 2 * limits.MB)
    monkeypatch.setattr(limits, limit, limits.MB)
    assert f"{cause} the limit of 1 MB" in refusal(tmp_path)


def test_a_damaged_archive_gives_its_results_or_a_refusal(real, tmp_path):
    whole, dice = only(real / "inspect-stopped").read_bytes(), random.Random(1)
    right = verdicts(real / "inspect-stopped")
    for _ in range(200):
        data = bytearray(whole)
        data[dice.randrange(-900, len(data))] = dice.randrange(256)  # the index is at the end
        (tmp_path / "a.eval").write_bytes(data)
        try:
            assert set(verdicts(tmp_path / "a.eval")) <= set(right)
        except UserError as error:
            assert "a.eval" in str(error)


@pytest.mark.parametrize("tool", ["inspect", "promptfoo", "deepeval"])
def test_a_probe_takes_each_case_of_the_logs_once(real, tool):
    def grader(question, reference, answer):
        return reference in answer

    own = [{"input": quiz.question(case), "reference": quiz.reference(case)} for case in quiz.CASES]
    assert probe(real / tool, grader).judged == probe(own, grader).judged


def test_examples_come_from_messages_several_targets_and_templates(real):
    chat = examples.read([real / "inspect-scorers"])[0]
    assert (chat.input, chat.reference, chat.paraphrases) == (quiz.question(1), "7", ["seven"])
    assert [each.reference for each in examples.read([real / "promptfoo-repeats"])] == ["7", "14", "49"]
    with pytest.raises(UserError, match=r"no case in .* has a reference answer"):
        examples.read([real / "deepeval-chat"])
