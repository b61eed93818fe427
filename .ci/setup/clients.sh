# The tests drive the real Claude Code and Codex against a scripted model, in a network namespace.
! $is_mac || return 0
command -v ip >/dev/null || packages+=(iproute2)
command -v socat >/dev/null || packages+=(socat)
start "npm (clients)" from_npm clients @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
# And Copilot CLI, Gemini CLI and OpenCode: this machine's build alone, without the optional packages.
chip=$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
start "npm (more clients)" from_npm more-clients --omit=optional \
    "@github/copilot-linux-$chip@1.0.102" @google/gemini-cli@0.72.0 "opencode-linux-$chip@1.19.5"
