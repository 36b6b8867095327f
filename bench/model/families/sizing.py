"""Sizes a kernel's launches by a rough guess at their times. No prediction of memlift's rests on it."""

import math
import random
from collections.abc import Callable

from families.kernel import Kernel, Redraw, require

SMS = 132
CYCLES_PER_US = 1980
DRAM_BYTES_PER_US = 4.0e6  # Above an H100's peak, since the last stores stay in L2.
L2_BYTES_PER_US = 8.0e6
HIT_CYCLES, MISS_CYCLES = 250, 750
MIN_US, MAX_US = 30, 400
MAX_BUFFER_BYTES = 190e6
SMALL_INSTRUCTIONS = 1.5e6


def estimate(kernel: Kernel, blocks: int, trips: int) -> tuple[float, float]:
    """A floor on the original's microseconds, and a guess that leans to the slow side."""
    warps, per_sm = kernel.threads / 32, math.ceil(blocks / SMS)
    parts = ((kernel.once, 1), (kernel.trip, trips))
    memory = max(
        kernel.launch(blocks, trips).buffer_bytes / DRAM_BYTES_PER_US,
        blocks * sum(cost.moved * times for cost, times in parts) / L2_BYTES_PER_US,
    )
    issue = sum(cost.issue * times for cost, times in parts)
    busy = warps * max(issue / 4, sum(cost.waves * times for cost, times in parts))
    slow = warps * max(issue / 2.5, sum(cost.waves * cost.conflicts * times for cost, times in parts))
    # A load that a barrier follows cannot be moved into the trip before.
    waits = sum(math.ceil(cost.rounds / 4) * times for cost, times in parts) if kernel.shared else 0
    latency = sum(cost.rounds * times for cost, times in parts) * MISS_CYCLES
    floor = max(per_sm * busy, waits * HIT_CYCLES + busy)
    guess = max(per_sm * slow, math.ceil(per_sm / kernel.resident) * (latency + max(slow, 3 * issue)))
    return max(memory, floor / CYCLES_PER_US), max(1.7 * memory, 1.1 * guess / CYCLES_PER_US)


def grow(kernel: Kernel, shape: Callable[[int], tuple[int, int]], least: int, target: float) -> tuple[int, int]:
    """The first (blocks, trips) from `shape(least)` on whose floor reaches `target`, or else the last that fits."""
    best, n = None, least
    while True:
        floor, guess = estimate(kernel, *shape(n))
        if guess > MAX_US or kernel.launch(*shape(n)).buffer_bytes > MAX_BUFFER_BYTES:
            break
        if floor >= MIN_US:
            best = shape(n)
        if floor >= target:
            break
        n += 1 + n // 16
    if best is None:
        raise Redraw
    return best


def shapes(kernel: Kernel, rng: random.Random) -> dict[str, tuple[int, int]]:
    """The blocks and trips of the three launches."""

    def instructions(blocks: int, trips: int) -> float:
        return blocks * kernel.threads * (kernel.once.issue + trips * (kernel.trip.issue + kernel.trip.waves))

    choices = [(4, 5), (2, 5), (1, 5), (1, 3)] if kernel.full_trips is None else [(4, 3), (2, 3), (2, 2)]
    small = next((each for each in choices if instructions(*each) <= SMALL_INSTRUCTIONS), choices[-1])
    require(instructions(*small) <= 4 * SMALL_INSTRUCTIONS)
    trips, blocks = kernel.full_trips, SMS * max(4, kernel.resident * rng.choice([1, 2, 2, 4]))
    if trips is None:
        full = grow(kernel, lambda n: (blocks, n), 4, rng.uniform(35, 90))
    else:
        full = grow(kernel, lambda n: (SMS * n, trips), max(4, kernel.resident), rng.uniform(35, 60))
    few = SMS * rng.choice([1, 2, 3])
    return dict(small=small, full=full, thin=grow(kernel, lambda n: (few, n), 4, rng.uniform(35, 60)))
