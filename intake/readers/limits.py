"""What one file may hold. These keep a reader's memory bounded whatever it is given."""

RECORDS = 500_000
RECORD_CHARS = 24_000_000
# Cells or JSON values in one record: each costs far more memory than its text.
RECORD_PARTS = 2_000_000
DEPTH = 100

TITLE_CHARS = 1_000
DESCRIPTION_CHARS = 256_000
SPEC_CHARS = 2_000
REPRO_CHARS = 10_000
NAME_CHARS = 200
LABELS = 100
COMMENTS = 1_000
COMMENT_CHARS = 65_536
KEY_CHARS = 300
URL_CHARS = 2_000
MESSAGE_BYTES = 4 * 1024
TRACE_BYTES = 60 * 1024
WARNINGS = 100
