# The tests drive the real Claude Code and Codex against a scripted model, in a network namespace.
command -v ip >/dev/null || packages+=(iproute2)
command -v socat >/dev/null || packages+=(socat)
start "npm (clients)" from_npm clients @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
