"""Integer polynomials over numbered variables. No function changes its arguments."""

Monomial = tuple[int, ...]
"""The variables that are multiplied, sorted. The empty one stands for 1."""
Polynomial = dict[Monomial, int]
"""The coefficient of each monomial. None of them is zero."""


def number(value: int) -> Polynomial:
    return {(): value} if value else {}


def as_number(poly: Polynomial) -> int | None:
    return None if any(poly) else poly.get((), 0)


def variables(poly: Polynomial) -> set[int]:
    return {variable for monomial in poly for variable in monomial}


def scale(poly: Polynomial, factor: int) -> Polynomial:
    return {monomial: c * factor for monomial, c in poly.items()} if factor else {}


def add(first: Polynomial, second: Polynomial, factor: int = 1) -> Polynomial:
    """Returns `first + second * factor`."""
    total = dict(first)
    for monomial, coefficient in second.items():
        if merged := total.get(monomial, 0) + coefficient * factor:
            total[monomial] = merged
        else:
            total.pop(monomial, None)
    return total


def subtract(first: Polynomial, second: Polynomial) -> Polynomial:
    return add(first, second, -1)


def shift(poly: Polynomial, offset: int) -> Polynomial:
    return add(poly, {(): offset})


def multiply(first: Polynomial, second: Polynomial) -> Polynomial:
    product: Polynomial = {}
    for left, factor in first.items():
        product = add(product, {tuple(sorted(left + m)): c for m, c in second.items()}, factor)
    return product


def divide(dividend: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """A quotient and a rest such that `dividend == quotient * divisor + rest`.

    Only terms that the divisor's leading term divides exactly go into the quotient.
    """
    leader = max(divisor, key=_rank)
    quotient: Polynomial = {}
    rest: Polynomial = {}
    while dividend:
        monomial = max(dividend, key=_rank)
        cofactor = _without(monomial, leader)
        times, remainder = divmod(dividend[monomial], divisor[leader])
        if cofactor is None or remainder:
            rest[monomial] = dividend[monomial]
            dividend = {m: c for m, c in dividend.items() if m != monomial}
        else:
            quotient[cofactor] = times
            dividend = subtract(dividend, multiply({cofactor: times}, divisor))
    return quotient, rest


def _rank(monomial: Monomial) -> tuple[int, Monomial]:
    return len(monomial), monomial[::-1]


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    remaining = list(monomial)
    for variable in factors:
        if variable not in remaining:
            return None
        remaining.remove(variable)
    return tuple(remaining)
