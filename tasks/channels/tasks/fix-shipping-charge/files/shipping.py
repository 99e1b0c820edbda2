"""What a parcel costs to send."""


def shipping_cents(grams: int, order_cents: int) -> int:
    if order_cents > 5000:
        return 0
    return 390 + 120 * (grams // 1000)
