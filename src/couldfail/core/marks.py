"""The comments that couldfail writes into a project's tests, and reads again."""

UNREVIEWED = "couldfail: unreviewed"  # on an expected value that was copied from the code's own answer
