# The tests drive a real Chromium.
command -v chromium >/dev/null || packages+=(chromium fonts-dejavu-core)
