"""The limits on input, each set above real use. docs/limits.md states them, and `screening.py` applies most."""

MB = 1024 * 1024

# Code, scripts and settings.
PARSED_BYTES = 4 * MB
LINE_BYTES = 100_000
NESTING = 200
RECURSION = 4000  # Python's limit on calls, as reading one level of nesting takes several
YAML_VALUES = 1_000_000  # with every alias expanded
EXPANDED_CHARACTERS = 4 * MB  # what the variables and references of one file may add to it

HELD_BYTES = 64 * MB  # a larger file of the project is copied, but never read
REPORT_BYTES = 256 * MB  # of tests, of coverage, or of an evaluation
UNPACKED_BYTES = 4096 * MB  # the samples of a compressed log, which are read one at a time
DEFINITION_BYTES = 1 * MB

PRINTED_BYTES = 256 * MB  # by a test run, into a file
ANSWER_BYTES = 64 * MB  # by a linter or a grader, into memory

TRANSCRIPT_LINE_BYTES = 16 * MB  # real ones reach a few MB, with an image
PAYLOAD_BYTES = 64 * MB
COMMAND_CHARACTERS = 100_000
TEAM_RULES = 500  # each is tried on every failed command
MOST_SETTLE_SECONDS = 480  # below a client's limit for the Stop hook


def size(number: int) -> str:
    return f"{number // MB} MB"
