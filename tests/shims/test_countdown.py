import asyncio
import time
from functools import partial

from shims.countdown import Countdown


async def test_each_timer_fires_once_at_its_own_time_unless_stopped(virtual_clock):
    countdown, fired, begun = Countdown(10), [], time.monotonic()
    first, second, third = (partial(lambda name: fired.append((name, time.monotonic() - begun)), n) for n in "abc")
    for callback in first, second, third:
        countdown.start(callback)
        await asyncio.sleep(3)
    countdown.stop(first)
    await asyncio.sleep(91)
    countdown.start(first)
    await asyncio.sleep(100)
    assert fired == [("b", 13), ("c", 16), ("a", 110)]
