"""Money as text. It is kept in whole cents everywhere else."""

from decimal import Decimal


def format_money(cents: float, currency: str) -> str:
    """The amount as it is shown to people.

    >>> format_money(123_456, "USD"), format_money(-5, "EUR")
    ('1,234.56 USD', '-0.05 EUR')
    """
    return f"{to_units(cents):,} {currency}"


def to_units(cents: float) -> Decimal:
    """The exact amount, which prints as a payout sheet or a platform wants it.

    >>> print(to_units(123_450))
    1234.50
    """
    return Decimal(round(cents)).scaleb(-2)
