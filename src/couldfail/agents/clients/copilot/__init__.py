"""GitHub Copilot CLI, and the Copilot agent of VS Code."""
