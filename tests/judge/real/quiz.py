"""One small evaluation, and what makes Inspect, promptfoo and DeepEval run it with no network.

    python quiz.py inspect|promptfoo|deepeval

Run that in an empty folder, with the tool installed. `promptfoo` writes only settings, for `promptfoo eval -c`.
The archive beside this file holds what Inspect 0.3.299, promptfoo 0.121.20 and DeepEval 4.3.1 then wrote,
and one log that `inspect log convert` turned into JSON.
"""

import json
import sys

MODELS = ("small", "large")
CASES = range(1, 23)


def question(case):
    return f"What is {case} times 7?"


def reference(case):
    return str(case * 7)


def verdict(model, case):
    """Both models fail every second case, and the small one fails another and crashes on one."""
    if (model, case) == ("small", 3):
        return "error"
    return "fail" if case % 2 == 0 or (model, case) == ("small", 1) else "pass"


def answer(model, case):
    return reference(case) if verdict(model, case) == "pass" else "No idea"


def inspect():
    from inspect_ai import Task, eval
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ModelOutput
    from inspect_ai.scorer import Score, accuracy, includes, match, scorer
    from inspect_ai.solver import solver

    @solver
    def scripted(stop_at=None):
        async def solve(state, generate):
            model, case = state.model.name, int(state.sample_id)
            if verdict(model, case) == "error" or case == stop_at:
                raise RuntimeError("the model is away")
            state.output = ModelOutput.from_content(model, answer(model, case))
            return state

        return solve

    @scorer(metrics=[accuracy()])
    def halves():
        async def score(state, target):
            return Score(value={1: "P", 2: "N", 5: float("nan")}[state.sample_id])

        return score

    @scorer(metrics={"right": [accuracy()], "short": [accuracy()]})
    def traits():
        async def score(state, target):
            return Score(value={"right": state.output.completion == target[0], "short": 0.8})

        return score

    samples = [Sample(question(case), target=reference(case), id=case) for case in CASES]
    for model, form in zip(MODELS, ("eval", "json"), strict=True):
        task = Task(samples, solver=scripted(), scorer=includes(), name="quiz")
        eval(task, f"mockllm/{model}", log_dir="inspect", log_format=form, fail_on_error=False)
    system = ChatMessageSystem(content="Be brief.")
    chats = [
        Sample([system, ChatMessageUser(content=question(case))], target=[reference(case), word], id=case)
        for case, word in ((1, "seven"), (2, "fourteen"), (5, "thirty-five"))
    ]
    task = Task(chats, solver=scripted(), scorer=[match(), halves(), traits()], epochs=2, name="chat")
    eval(task, "mockllm/large", log_dir="inspect-scorers")
    task = Task(samples[:6], solver=scripted(stop_at=4), scorer=includes(), name="quiz")
    eval(task, "mockllm/large", log_dir="inspect-stopped", max_samples=1)
    task = Task(samples[:2], solver=scripted(), scorer=includes(), name="quiz")
    eval(task, "mockllm/large", log_dir="inspect-unscored", score=False)
    eval(task, "mockllm/large", log_dir="inspect-no-samples", log_samples=False, log_format="json")
    for seed, model in enumerate(MODELS):  # with no ids of their own, samples are numbered after the shuffle
        cards = MemoryDataset([Sample(question(case), target=reference(case)) for case in CASES[:4]])
        cards.shuffle(seed)
        task = Task(cards, solver=[], scorer=includes(), name="cards")
        eval(task, f"mockllm/{model}", log_dir="inspect-shuffled")


def promptfoo():
    answers = {
        model: {question(c): verdict(model, c) != "error" and answer(model, c) for c in CASES}
        for model in MODELS
    }
    with open("model.js", "w") as stream:
        stream.write(
            f"const answers = {json.dumps(answers)};\n"
            "module.exports = class { constructor(options) { this.name = options.config.name; }\n"
            "  id() { return 'scripted'; }\n"
            "  async callApi(prompt) { const output = answers[this.name][prompt.replace('Briefly: ', '')];\n"
            "    return output ? { output } : { error: 'the model is away' }; } };\n"
        )
    providers = [{"id": "file://model.js", "label": model, "config": {"name": model}} for model in MODELS]
    tests = [
        {"vars": {"question": question(case)}, "assert": [{"type": "equals", "value": reference(case)}]}
        for case in CASES
    ]
    several = [
        {"type": "not-contains", "value": "sorry"},
        {"type": "contains", "value": "14", "metric": "right"},
    ]
    others = [
        {**tests[0], "description": "one"},
        {**tests[1], "assert": several, "threshold": 0.5},
        {"vars": tests[4]["vars"]},
        {
            "vars": {"question": question(7), "total": "49"},
            "assert": [{"type": "equals", "value": "{{total}}"}],
        },
    ]
    for name, settings in {
        "quiz": {"prompts": ["{{question}}"], "providers": providers, "tests": tests},
        "repeats": {
            "prompts": ["{{question}}", "Briefly: {{question}}"],
            "providers": providers[1:],
            "tests": others,
            "evaluateOptions": {"repeat": 2},
        },
    }.items():
        with open(f"{name}.config.json", "w") as stream:
            json.dump(settings, stream)


def deepeval():
    from deepeval import evaluate
    from deepeval.evaluate import AsyncConfig, DisplayConfig, ErrorConfig
    from deepeval.metrics import BaseConversationalMetric, BaseMetric, ExactMatchMetric
    from deepeval.test_case import ConversationalTestCase, LLMTestCase, Turn

    class Exact(ExactMatchMetric):
        def measure(self, test_case, *args, **options):
            if test_case.actual_output == "away":
                raise RuntimeError("the model is away")
            return super().measure(test_case, *args, **options)

    class Half:
        __name__ = "Half"

        def __init__(self, threshold):
            self.threshold = threshold

        def measure(self, test_case, *args, **options):
            self.score = 0.5
            return self.score

        def is_successful(self):
            self.success = self.score >= self.threshold
            return self.success

    def run(cases, metrics, folder, **more):
        display = DisplayConfig(results_folder=folder, show_indicator=False, print_results=False)
        errors, one_by_one = ErrorConfig(ignore_errors=True), AsyncConfig(run_async=False)
        evaluate(cases, metrics, display_config=display, error_config=errors, async_config=one_by_one, **more)

    for model in MODELS:
        said = {case: "away" if verdict(model, case) == "error" else answer(model, case) for case in CASES}
        cases = [
            LLMTestCase(input=question(c), actual_output=said[c], expected_output=reference(c)) for c in CASES
        ]
        run(cases, [Exact()], "deepeval", hyperparameters={"model": model})
    run(cases[:2], [Exact(), type("Half", (Half, BaseMetric), {})(0.4)], "deepeval-metrics")
    turns = [Turn(role="user", content=question(1)), Turn(role="assistant", content="7")]
    run(
        [ConversationalTestCase(turns=turns)],
        [type("Half", (Half, BaseConversationalMetric), {})(0.6)],
        "deepeval-chat",
    )


if __name__ == "__main__":
    {"inspect": inspect, "promptfoo": promptfoo, "deepeval": deepeval}[sys.argv[1]]()
