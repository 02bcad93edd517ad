"""Rate limits for each person and each IP address. Each server process counts for itself."""

import ipaddress
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Rate:
    """`burst` requests at once, and `per_second` from then on."""

    burst: int
    per_second: float


@dataclass(frozen=True)
class Limits:
    """A request counts against its IP address only if it has no pass, or asks for one."""

    person: Rate = Rate(burst=600, per_second=30)
    address: Rate = Rate(burst=500, per_second=2)


class Meter:
    """Token buckets, each kept as the time at which it will be full again.

    >>> meter = Meter()
    >>> [meter.wait_s("a", Rate(burst=2, per_second=0.5), now_s=0) for _ in range(3)]
    [0.0, 0.0, 2.0]
    """

    def __init__(self, most_callers: int = 50_000) -> None:
        self._full_at_s: OrderedDict[Hashable, float] = OrderedDict()
        self._most_callers = most_callers

    def wait_s(self, caller: Hashable, rate: Rate, now_s: float) -> float:
        """Count a request and give 0, or give how long the caller must wait to make it."""
        full_at_s = max(self._full_at_s.pop(caller, now_s), now_s)
        wait_s = max(0.0, full_at_s - now_s - (rate.burst - 1) / rate.per_second)
        self._full_at_s[caller] = full_at_s if wait_s else full_at_s + 1 / rate.per_second
        if len(self._full_at_s) > self._most_callers:
            self._full_at_s.popitem(last=False)
        return wait_s


def network_of(host: str) -> str:
    """What counts as one address. With IPv6, one household or server has a whole /64.

    >>> network_of("2001:db8::1") == network_of("2001:db8::2"), network_of("::ffff:192.0.2.1")
    (True, '192.0.2.1')
    """
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
