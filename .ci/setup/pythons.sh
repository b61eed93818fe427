# The tests check a project on each supported Python: pyenv's, one on PATH, or else conda-forge's.
for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
    compgen -G "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version.*/bin/python" >/dev/null && continue
    "python$version" -V >/dev/null 2>&1 && continue
    conda_packages+=("python=$version:python$version")
done

# And with the oldest supported pytest. The newest is the one that runs these tests.
oldest_pytest() {
    "${PYTHON:-python3}" -m venv "$tools/pytest7" &&
        "$tools/pytest7/bin/pip" install --quiet --disable-pip-version-check 'pytest==7.0.*'
}
[ -x "$tools/pytest7/bin/pytest" ] || start "pip (oldest pytest)" oldest_pytest
