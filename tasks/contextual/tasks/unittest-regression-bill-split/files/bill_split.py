"""Sharing a bill between the people at a table."""


def split_bill(total_cents: int, people: int) -> list[int]:
    """Return each person's share, as evenly as whole cents allow."""
    if people < 1:
        raise ValueError("someone has to pay")
    return [total_cents // people] * people
