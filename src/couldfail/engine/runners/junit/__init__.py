"""Any other language, tested with a command that writes JUnit XML."""
