"""The free trial that new accounts start with."""

from datetime import UTC, date, datetime, timedelta

TRIAL_DAYS = 30


def today() -> date:
    return datetime.now(UTC).date()


def days_left(started: date) -> int:
    """Days until the trial ends, or 0 once it has."""
    return max(0, (started + timedelta(days=TRIAL_DAYS) - today()).days)


def needs_reminder(started: date) -> bool:
    """Whether the trial is in its last three days."""
    return 0 < days_left(started) <= 3
