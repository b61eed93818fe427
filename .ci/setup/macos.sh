# The tests' scripted agents use GNU's `sed -i`, and a Mac's Chrome is not on PATH.
if $is_mac; then
    conda_packages+=(sed:sed)
    printf '#!/bin/sh\nexec "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "$@"\n' >"$tools/bin/chromium"
    chmod +x "$tools/bin/chromium"
fi
