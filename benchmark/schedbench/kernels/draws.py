"""Seeded chance without a generator, so that a draw never depends on the draws before it."""

from schedbench.kernels.jit import inlined

TICKETS, WARM_START = -1, -2  # occasions that no clock time equals
_MASK = 0xFFFFFFFF
_MULTIPLIER = 0x45D9F3B


@inlined
def draw(seed: int, occasion: int, job: int) -> float:
    """A uniform number in [0, 1)."""
    return _mix(_mix(_mix(seed + 1) + occasion) + job) / (_MASK + 1)


@inlined
def _mix(bits: int) -> int:
    bits &= _MASK
    for _ in range(2):
        bits = (bits >> 16 ^ bits) * _MULTIPLIER & _MASK
    return bits >> 16 ^ bits
