# The tests start a PostgreSQL server of their own, and use bubblewrap as a sandbox and as a container.
compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null || packages+=(postgresql)
! $is_mac || conda_packages+=(postgresql:initdb,pg_dump,psql)
command -v lsof >/dev/null || packages+=(lsof) # the tests imitate macOS with it
command -v bwrap >/dev/null || packages+=(bubblewrap)
