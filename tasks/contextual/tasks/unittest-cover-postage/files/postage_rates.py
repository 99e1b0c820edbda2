"""Postage for domestic parcels, in cents."""


def postage_cents(grams: int, express: bool = False) -> int:
    """Price one parcel.

    Up to and including 500 g costs 395, up to and including 2000 g costs 650,
    and anything heavier costs 1200. Express adds 450. A weight below 1 g or
    above 20000 g raises ValueError.
    """
    if grams < 1:
        raise ValueError("a parcel must weigh something")
    if grams > 20000:
        raise ValueError("too heavy for parcel post")
    if grams <= 500:
        price = 395
    elif grams <= 2000:
        price = 650
    else:
        price = 1200
    return price + 450 if express else price
