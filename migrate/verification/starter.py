"""A first calls file, from a server's own lists. Every call in it is disabled."""

import json

from migrate.client.base import LISTINGS, is_read_only
from migrate.client.connection import Unavailable
from migrate.client.json_values import Json
from migrate.client.legacy import LegacyClient
from migrate.failure import Failure
from migrate.verification.calls import Call, Calls
from migrate.verification.generation import CALLS_FOR, known_names
from migrate.verification.recording import Recording, record
from migrate.verification.replay import Subject

NOTE_CHARACTERS = 100


async def starter_file(server: Subject) -> str:
    try:
        recording = await record(server.connect, LegacyClient, Calls(version=1, calls=[]))
    except Unavailable as error:
        recording = Recording(failure=str(error))
    if recording.failure:
        raise Failure(f"{server.name}: {recording.failure}", server.last_output())
    known = known_names(recording)
    calls = [
        _written(next(CALLS_FOR[listing](entry, known), None) or Call(tool=str(entry.get("name"))), entry)
        for listing in LISTINGS
        for entry in recording.entries(listing)
    ]
    return json.dumps({"version": 1, "masks": [], "calls": calls}, indent=2, ensure_ascii=False) + "\n"


def _written(call: Call, entry: Json) -> Json:
    summary = str(entry.get("description") or "").strip().partition("\n")[0][:NOTE_CHARACTERS]
    note = f"Declared read-only. {summary}".strip() if is_read_only(entry) else summary
    written = call.model_copy(update={"enabled": False, "note": note}).model_dump(exclude_defaults=True)
    return written if call.resource else written | {"arguments": call.arguments}
