"""Examples, and graders of known quality."""

import json
import re

FACTS = [
    ("What is the capital of Kenya?", "Nairobi"),
    ("How many legs has a spider?", "8"),
    ("Which river flows through Cairo?", "the Nile"),
    ("Which river flows through Vienna?", "the Danube"),
    ("What is 12 times 12?", "144"),
    ("Which gas do plants take in?", "carbon dioxide"),
]
EXAMPLES = [{"input": question, "reference": answer} for question, answer in FACTS]
JSON_LINES = "".join(f"{json.dumps(example)}\n" for example in EXAMPLES)


def words(text):
    return re.findall(r"\w+", str(text).lower())


def always(question, reference, answer):
    return True


def never(question, reference, answer):
    return False


def exact(question, reference, answer):
    return answer == reference


def substring(question, reference, answer):
    return reference in answer


def shared_tokens(question, reference, answer):
    return len(set(words(reference)) & set(words(answer))) / len(words(reference))


def sound(question, reference, answer):
    def gist(text):
        return [word for word in words(text) if word not in ("the", "answer", "is", "my", "final")]

    return gist(answer) == gist(reference)
