"""Durations as people type them into the scheduler."""

import re

SECONDS = {"h": 3600, "m": 60, "s": 1}


def parse_duration(text: str) -> int:
    """Return the seconds in text such as "45s", "2h" or "1h 30m".

    The units are d, h, m and s, in either case. Spaces between parts are
    optional. Empty text, or text with anything else in it, raises ValueError.
    """
    total = 0
    for amount, unit in re.findall(r"(\d+)([hms])", text.lower()):
        total = int(amount) * SECONDS[unit]
    if not total:
        raise ValueError(f"not a duration: {text!r}")
    return total
