import os
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    """Only the owner can read the file, and it changes whole or not at all."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
