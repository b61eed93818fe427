# The tests lint the workflow that `init` writes.
command -v actionlint >/dev/null || conda_packages+=(actionlint:actionlint)
