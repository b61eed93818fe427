"""Which operating systems the tests may be running on, to tell a live branch from one for another system."""

import sys

# From a Mac, the tests may run in a Linux container.
SYSTEMS = tuple(dict.fromkeys([sys.platform, "linux"]))
