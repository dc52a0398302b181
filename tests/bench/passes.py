"""Asks tdopt which passes a level runs."""

import subprocess
from pathlib import Path


def passes_at(tdopt: str | Path, level: str) -> list[str]:
    listing = subprocess.run([tdopt, "passes"], capture_output=True, text=True, check=True).stdout
    rows = (line.split() for line in listing.splitlines())
    return [*dict.fromkeys(words[0] for words in rows if level.lstrip("-") in words[1:5])]
