# The tests drive the real Claude Code and Codex against a scripted model, in a network namespace.
command -v ip >/dev/null || packages+=(iproute2)
command -v socat >/dev/null || packages+=(socat)
if ! command -v npm >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools/node" --channel conda-forge nodejs=22
    ln -sf "$tools"/node/bin/{node,npm,npx} "$tools/bin/"
fi
npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$tools/clients" \
    @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
