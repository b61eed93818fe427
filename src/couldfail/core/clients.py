"""The registry of agent clients: one entry for each package in `agents/clients/`.

An entry holds the few facts that are needed without loading that package. It lives here because the lowest
parts of couldfail need them too, for example to leave a client's settings out of a change.
"""


class Client:
    """A plain class, as a hook has no time to import `dataclasses`."""

    def __init__(
        self,
        name: str,
        title: str,
        *,
        folder: str = "",
        installed_files: tuple[str, ...] = (),
        other_settings_files: tuple[str, ...] = (),
        instructions_file: str = "",
        skills_folder: str = ".agents",
        session_variables: tuple[str, ...] = (),
        terminal_variables: tuple[str, ...] = (),
        variable_prefix: str = "",
        runs_hooks_of: str = "",
        payload_key: str = "",
        database: str = "",
    ) -> None:
        self.name = name  # on the command line, in the record, and of its package
        self.title = title  # in messages
        self.folder = folder  # holds its settings, at the top of a project
        self.installed_files = installed_files  # in that folder: those that `install` writes
        self.other_settings_files = other_settings_files  # in that folder: others that can switch hooks off
        self.instructions_file = instructions_file  # for `rules export NAME`, unless it reads AGENTS.md
        self.skills_folder = skills_folder  # it reads Agent Skills from `skills` in there
        self.session_variables = session_variables  # set in the shell that the agent's commands run in
        self.terminal_variables = terminal_variables  # set there, and in a person's terminal in an IDE too
        self.variable_prefix = variable_prefix  # of all its environment variables
        self.runs_hooks_of = runs_hooks_of  # another client, whose hook settings it loads too
        self.payload_key = payload_key  # is in each of its payloads, and in none of that client's
        self.database = database  # the name of the file that holds all its sessions, if one does


CLIENTS = [
    Client(
        "claude",
        "Claude Code",
        folder=".claude",
        installed_files=("settings.local.json",),
        other_settings_files=("settings.json",),
        instructions_file="CLAUDE.md",
        skills_folder=".claude",
        session_variables=("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID"),
        terminal_variables=("CLAUDECODE",),
        variable_prefix="CLAUDE_",
    ),
    Client(
        "codex",
        "Codex",
        folder=".codex",
        installed_files=("hooks.json", "config.toml"),
        session_variables=("CODEX_SESSION_ID", "CODEX_THREAD_ID"),
        variable_prefix="CODEX_",
    ),
    Client(
        "copilot",
        "Copilot CLI",
        folder=".github/copilot",
        installed_files=("settings.local.json",),
        other_settings_files=("settings.json",),
        session_variables=("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID"),
        variable_prefix="COPILOT_",
        runs_hooks_of="claude",
        payload_key="timestamp",
    ),
    Client(
        "gemini",
        "Gemini CLI",
        folder=".gemini",
        installed_files=("settings.json",),
        instructions_file="GEMINI.md",
        session_variables=("GEMINI_CLI",),
        variable_prefix="GEMINI_CLI_",
    ),
    Client(
        "opencode",
        "OpenCode",
        folder=".opencode",
        installed_files=("opencode.json", "opencode.jsonc"),
        session_variables=("OPENCODE_PID",),
        variable_prefix="OPENCODE_",
        database="opencode.db",
    ),
    Client(
        "cursor",
        "Cursor",
        folder=".cursor",
        installed_files=("hooks.json",),
        instructions_file=".cursor/rules/couldfail.mdc",
        session_variables=("CURSOR_AGENT",),
        variable_prefix="CURSOR_",
        runs_hooks_of="claude",
        payload_key="cursor_version",
    ),
]


def title(name: str) -> str:
    return next(client.title for client in CLIENTS if client.name == name)


def titles(conjunction: str) -> str:
    """Return all clients' titles, joined by a word such as "or"."""
    *others, last = (client.title for client in CLIENTS)
    return f"{', '.join(others)} {conjunction} {last}"


def folders() -> list[str]:
    return [client.folder for client in CLIENTS if client.folder]


def installed_paths() -> list[str]:
    """Return the files that `install` may write, from the top of a project."""
    return [f"{client.folder}/{name}" for client in CLIENTS for name in client.installed_files]


def settings_paths() -> list[str]:
    """Return every file that decides whether hooks run, from the top of a project."""
    others = [f"{client.folder}/{name}" for client in CLIENTS for name in client.other_settings_files]
    return [*installed_paths(), *others]


def variable_prefixes() -> list[str]:
    return [client.variable_prefix for client in CLIENTS if client.variable_prefix]
