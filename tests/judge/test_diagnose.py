import json
import math
import random

from couldfail.judge.diagnosis import diagnose
from couldfail.judge.results import Result, Results


def healthy(seed):
    """Models of different strength, on cases of different difficulty."""
    dice = random.Random(seed)
    spread, cases = dice.uniform(0.5, 2.5), dice.choice([30, 60, 100, 300])
    strengths = [dice.uniform(-2, 2.5) for _ in range(dice.randint(2, 6))]
    difficulties = [dice.gauss(0, spread) for _ in range(cases)]
    return [
        Result(
            1,
            f"m{model}",
            f"c{case}",
            dice.random() < 1 / (1 + math.exp(hard - strength)),
            domain=f"d{case % 5}",
        )
        for model, strength in enumerate(strengths)
        for case, hard in enumerate(difficulties)
    ]


def alarms(results):
    return {
        finding.rule: finding
        for finding in diagnose(Results(results, 0, [])).findings
        if finding.level != "note"
    }


def test_it_is_quiet_on_healthy_evaluations():
    assert sum(not alarms(healthy(seed)) for seed in range(200)) >= 190


def test_a_classification_bug_that_holds_four_models_at_a_fifth_is_found():
    for seed in range(20):
        dice = random.Random(seed)
        results = [
            Result(1, f"m{strength}", f"c{case}", case % 4 == 0 and dice.random() < strength)
            for strength in (0.65, 0.75, 0.85, 0.95)
            for case in range(100)
        ]
        assert alarms(results).keys() == {"shared-failures"}


def test_a_wrong_denominator_and_a_thin_precision_are_found():
    found = alarms([Result(1, "rule", f"c{n}", n < 3, True, f"d{n // 10}") for n in range(200)])
    assert found.keys() == {"wrong-denominator", "thin-precision"}
    assert all(text in found["wrong-denominator"].message for text in ("3 of 200", "3 of 10"))


def test_a_rubber_stamp_is_refuted_and_its_false_positives_are_grouped():
    found = alarms([Result(1, "m", f"c{n}", True, n % 2 == 0, trigger="aab"[n % 3]) for n in range(60)])
    assert found["rubber-stamp"].level == "error"
    assert found["false-positives"].message.endswith("by trigger: 20 a, 10 b")


def test_columns_are_mapped_and_too_little_is_said_to_be_so(project):
    project.write({"r.csv": "LLM,case,ok\na,1,PASS\na,2,error\nb,1,0\n"})
    done = project.couldfail(
        "judge", "diagnose", "r.csv", "--column", "model=LLM,verdict=ok", "--format", "json"
    )
    assert done.returncode == 3
    assert [finding["rule"] for finding in json.loads(done.stdout)["findings"]] == ["too-little-data"]


def test_an_unknown_verdict_is_not_guessed(project):
    done = project.write({"r.csv": "model,case,verdict\na,1,0.4\n"}).couldfail("judge", "diagnose", "r.csv")
    assert done.returncode == 2 and "r.csv:2: the verdict '0.4'" in done.stderr
