import re

from couldfail.agents.clients.events import Shell
from couldfail.agents.clients.tool_calls import ProposedEdit


def shell_of(command, text):
    code = re.search(r"(?m)^Exit Code: (\d+)$", text)  # only when it is not 0
    return Shell(command=command, output=text.partition("Output: ")[2], exit_code=int(code[1]) if code else 0)


def shell_result(event):
    shell = shell_of(event.command, event.payload["tool_response"]["llmContent"])
    shell.cwd = event.cwd
    return shell, None


def late_result(stop, call_id, transcript, output_file):
    return None


def proposed_edits(event):
    given = event.payload["tool_input"]
    if event.tool == "replace":
        yield ProposedEdit(
            given["file_path"], lambda text: text.replace(given["old_string"], given["new_string"])
        )
