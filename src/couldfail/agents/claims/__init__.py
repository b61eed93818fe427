"""From events to claims to grades: one grader for transcripts and hooks alike."""
