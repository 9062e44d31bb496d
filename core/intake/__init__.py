"""What mobile and game events share: verdicts, and committing them exactly once."""
