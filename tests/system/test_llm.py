import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from couldfail.core.errors import NotMeasured
from couldfail.system import llm

# As OpenAI words them. It names one at a time.
REFUSALS = {
    "max_tokens": "Unsupported parameter: 'max_tokens' is not supported with this model. "
    "Use 'max_completion_tokens' instead.",
    "temperature": "Unsupported value: 'temperature' does not support 0 with this model.",
    "messages": "This model's maximum context length is 8192 tokens.",
}


class Model(BaseHTTPRequestHandler):
    """Refuses the fields that its name lists. Its answer is the prompt."""

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append({name: sent[name] for name in sent.keys() - {"model", "messages"}})
        refused = next((name for name in sent["model"].split() if name in sent), None)
        text = sent["messages"][0]["content"]
        choice = {"message": {"content": text}, "finish_reason": "stop" if text else "length"}
        self.send_response(400 if refused else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        reply = {"error": {"message": REFUSALS[refused]}} if refused else {"choices": [choice]}
        self.wfile.write(json.dumps(reply).encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("refused", "settings"),
    [
        ("", {"temperature": 0, "max_tokens": 300}),
        ("max_tokens", {"temperature": 0, "max_completion_tokens": 25_300}),
        ("max_tokens temperature", {"max_completion_tokens": 25_300}),
        ("temperature max_tokens", {"max_completion_tokens": 25_300}),
    ],
)
def test_a_reasoning_model_is_asked_without_what_it_refuses(server, refused, settings):
    ask = llm.by_endpoint(server.url, refused, 60)
    assert (ask("yes"), ask("no")) == ("yes", "no")
    assert server.asked[len(refused.split()) :] == [settings, settings]


@pytest.mark.parametrize(("refused", "cause"), [("messages", "context length"), ("", "tokens on reasoning")])
def test_any_other_lack_of_an_answer_names_its_cause(server, refused, cause):
    with pytest.raises(NotMeasured, match=cause):
        llm.by_endpoint(server.url, refused, 60)("")
    assert len(server.asked) == 1
