"""What measured depth adds to teaching. The outlines keep the last word on size."""
