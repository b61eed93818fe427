"""A model that the user names: a command, or an OpenAI-compatible endpoint."""

import os
from collections.abc import Callable
from typing import Any

from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.redaction import redact
from couldfail.core.words import clip
from couldfail.system import process, traits

Ask = Callable[[str], str]  # raises NotMeasured when there is no answer
RETRIES = 4
REASONING_TOKENS = 25_000  # a model's thinking counts towards its limit


def by_command(command: str, seconds: float) -> Ask:
    """Ask a shell command, which gets the prompt on standard input."""

    def ask(prompt: str) -> str:
        argv = ["/bin/sh", "-c", traits.with_loader_variables(command)]
        done = process.run(argv, stdin=prompt.encode(errors="replace"), timeout=seconds)
        if done.status != 0:
            how = f"took over {seconds:g} s" if done.status is None else f"exited {done.status}"
            raise NotMeasured(
                f"the command {how}: {clip(done.stderr.decode(errors='replace')[-300:])}".removesuffix(": ")
            )
        return done.stdout.decode(errors="replace")

    return ask


def _without_secrets(prompt: str) -> str:
    """Redact a prompt with numbered marks, so that a grader can still tell whether two answers are the same."""
    numbers: dict[str, int] = {}
    return redact(prompt, lambda secret: f"<redacted {numbers.setdefault(secret, len(numbers) + 1)}>")


def by_endpoint(url: str, model: str, seconds: float, most_tokens: int = 300) -> Ask:
    """Ask an endpoint, with the key in OPENAI_API_KEY. Rate limits and server errors are retried."""
    try:
        import openai
    except ImportError:
        raise UserError(
            "no-extra", "--endpoint needs couldfail's `llm` extra; install couldfail[llm]"
        ) from None
    client = openai.OpenAI(
        base_url=url, api_key=os.environ.get("OPENAI_API_KEY") or "none", timeout=seconds, max_retries=RETRIES
    )

    settings: dict[str, Any] = {"temperature": 0, "max_tokens": most_tokens}

    def complete(prompt: str) -> Any:
        """Reasoning models refuse the settings. Each that the endpoint names is given up, for later prompts too."""
        nonlocal settings
        sent = dict(settings)
        try:
            return client.chat.completions.create(
                model=model, messages=[{"role": "user", "content": prompt}], **sent
            )
        except openai.BadRequestError as error:
            if "max_tokens" in sent and "max_completion_tokens" in str(error):
                del sent["max_tokens"]
                sent["max_completion_tokens"] = most_tokens + REASONING_TOKENS
            elif "temperature" in sent and "temperature" in str(error).lower():
                del sent["temperature"]
            else:
                raise
        settings = sent
        return complete(prompt)

    def ask(prompt: str) -> str:
        try:
            choice = complete(_without_secrets(prompt)).choices[0]
            answer: str = choice.message.content or ""
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise NotMeasured(f"the endpoint gave no answer: {clip(str(error))}") from None
        if not answer and choice.finish_reason == "length":
            raise NotMeasured("the endpoint gave no answer: the model spent all its tokens on reasoning")
        return answer

    return ask
