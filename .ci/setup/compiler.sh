# The tests build a C extension.
has_headers='import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))'
if ! command -v cc >/dev/null || ! python3 -c "$has_headers"; then
    packages+=(gcc libc6-dev python3-dev)
fi
