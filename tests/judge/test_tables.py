import json

import pytest

from couldfail.core.errors import UserError
from couldfail.judge import results


@pytest.fixture
def read(tmp_path):
    def read(*texts, **options):
        files = [tmp_path / f"{name}.txt" for name in "ab"[: len(texts)]]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        return [(each.model, each.case, each.passed) for each in results.read(files, **options).decided]

    return read


def table(*verdicts):
    return "model;case;verdict\n" + "".join(f"m;{n};{verdict}\n" for n, verdict in enumerate(verdicts))


def test_a_column_may_be_a_path_or_have_dots_in_its_name(read):
    nested = {"id": 1, "eval": {"Model": "m"}, "scores": [{"match": "C"}]}
    columns = {"model": "eval.model", "case": "id", "verdict": "scores.0.match"}
    flat = "id,eval.model,scores.0.match\n1,m,C"
    assert read(json.dumps(nested), columns=columns) == read(flat, columns=columns) == [("m", "1", True)]


def test_rows_may_stand_in_one_object(read):
    assert read('{"model": "m", "rows": [{"case": 1, "verdict": false}]}') == [("m", "1", False)]


@pytest.mark.parametrize(
    "text", ["model,case,score.match\nm,1,C", '{"model": 1, "case": 1, "score": {"match": 1}}']
)
def test_only_the_missing_column_is_blamed(read, text):
    with pytest.raises(
        UserError, match=r"no value under verdict, only under model, case, score\.match; name"
    ):
        read(text)


def test_differences_that_nobody_can_see_do_not_split_a_case(read):
    names = ["caf\u00e9 one", "caf\u00e9\u00a0one", "cafe\u0301  one\u200b"]
    rows = read("model,case,verdict\n" + "".join(f"m\u00a0{n},{name},1\n" for n, name in enumerate(names)))
    assert rows == [(f"m {n}", names[0], True) for n in range(3)]


@pytest.mark.parametrize(
    ("verdicts", "threshold", "passed"),
    [
        (["C", "I", "P", "N"], None, [True, False, False, False]),
        (["C", "I", "P"], 0.5, [True, False, True]),
        (["P", "F"], None, [True, False]),
        (["1.00", "0,0", "NaN"], None, [True, False]),
        (["0.7", "0,69", "4"], 0.7, [True, False, True]),
    ],
)
def test_letters_and_scores(read, verdicts, threshold, passed):
    assert [row[2] for row in read(table(*verdicts), threshold=threshold)] == passed


def test_files_without_a_model_are_one_model_each(read):
    assert read("case,verdict\n1,pass", "case,verdict\n1,fail") == [("a", "1", True), ("b", "1", False)]
    with pytest.raises(UserError, match="has no model, only case, verdict"):
        read("case,verdict\n1,pass")
