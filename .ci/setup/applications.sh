# The tests start a PostgreSQL server of their own, and use bubblewrap as a sandbox and as a container.
compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null || packages+=(postgresql)
command -v bwrap >/dev/null || packages+=(bubblewrap)
