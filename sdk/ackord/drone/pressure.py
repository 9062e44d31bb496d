"""The overflow ladder."""

NORMAL, ELEVATED, DECIMATING, DISCARDING = "normal", "elevated", "decimating", "discarding"

# From which share of the queue's capacity each rung holds.
_RUNGS = ((0.995, DISCARDING), (0.85, DECIMATING), (0.7, ELEVATED))


def pressure_at(size: tuple[int, int], bounds: tuple[int, int]) -> str:
    """Both are frames and bytes."""
    usage = max(used / most for used, most in zip(size, bounds, strict=True))
    return next((name for threshold, name in _RUNGS if usage >= threshold), NORMAL)
