from pathlib import Path

EVENTS = {
    "SessionStart": None,
    "BeforeAgent": None,
    "BeforeTool": "run_shell_command|replace",
    "AfterTool": "run_shell_command",
    "AfterAgent": None,
}
STOP_EVENT = "AfterAgent"
AFTERWARDS = "Start a new Gemini CLI session."


def hook_file(root, *, for_user):
    return (Path.home() if for_user else root) / ".gemini" / "settings.json"


def hook_entry(command, seconds):
    return {"type": "command", "command": command, "timeout": seconds * 1000}


def switched_off(root):
    return None


def locks(root, locks):
    return iter(())


def layers(root, added):
    return iter(())


def trust(root):
    return None
