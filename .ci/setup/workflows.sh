# The tests lint the workflow that `init` writes.
if ! command -v actionlint >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools/actionlint" --channel conda-forge actionlint
    ln -sf "$tools/actionlint/bin/actionlint" "$tools/bin/"
fi
