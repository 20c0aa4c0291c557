import asyncio
import logging
import time
from contextlib import AsyncExitStack
from dataclasses import fields

import pytest

from shims import Identity, Limits, Settings, create_app
from tests.shims.asgi_client import Front
from tests.shims.played_server import PlayedServer

_STUCK_SECONDS = 3 * 86_400


@pytest.fixture
async def virtual_clock(monkeypatch):
    """Time stands still while there is work, and then jumps to the next timer. Only for tests that do no I/O."""
    selector, now, deadline = asyncio.get_running_loop()._selector, 1000.0, _STUCK_SECONDS
    poll = selector.select

    def jump(timeout):
        nonlocal now, deadline
        now += timeout or 0
        if now > deadline:
            deadline += _STUCK_SECONDS
            raise AssertionError("the test waits for something that never comes")
        return poll(0 if timeout is not None else None)

    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr(selector, "select", jump)


@pytest.fixture
def played():
    """Every test that uses it also checks that the server saw nothing but valid Legacy traffic."""
    server = PlayedServer()
    yield server
    assert not server.faults


@pytest.fixture
async def start_front(virtual_clock, played, caplog):
    """Starts the HTTP front before `played`. Takes the fields of `Settings` and of `Limits`.

    With no mode, it is stateless. With `identified`, each named caller has a session of its own.
    """
    async with AsyncExitStack() as stack:

        async def start(identified=False, **choices):
            limits = {limit.name: choices.pop(limit.name) for limit in fields(Limits) if limit.name in choices}
            if not identified and choices.keys().isdisjoint(["single_client", "isolate", "handles"]):
                choices["stateless"] = True
            identity = Identity(identity_header="x-user") if identified else None
            app = create_app(played, Settings(limits=Limits(**limits), **choices), identity)
            await stack.enter_async_context(app.running())
            front = Front(app)
            front.stop = stack.aclose
            return front

        yield start
    assert not [session for session in played.sessions if session.is_open]
    records = [*caplog.get_records("call"), *caplog.records]
    assert not [record.getMessage() for record in records if record.levelno >= logging.ERROR]


@pytest.fixture
async def front(start_front):
    return await start_front()


@pytest.fixture
async def identified(start_front):
    return await start_front(identified=True)
