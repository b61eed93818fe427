# The tests check a project on each supported Python: pyenv's, one on PATH, or else conda-forge's.
for version in 3.9 3.10 3.11 3.12 3.13; do
    compgen -G "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version.*/bin/python" >/dev/null && continue
    "python$version" -V >/dev/null 2>&1 && continue
    conda_packages+=("python=$version:python$version")
done
