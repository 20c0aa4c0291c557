"""Values that a person might pass for a parameter, going by its name, format and description."""

import re
from collections.abc import Sequence

from migrate.client.json_values import Json

FORMATS = {
    "date": "2026-01-15",
    "date-time": "2026-01-15T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT5M",
    "email": "user@example.invalid",
    "hostname": "example.invalid",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
FORMATS |= {"url": FORMATS["uri"], "uuid4": FORMATS["uuid"]}
WORDS = ("sample", "Second sample", "naïve café")

_BY_LAST_WORD = {
    "timezone tz zone": "UTC",
    "time": "12:00",
    "date day": FORMATS["date"],
    "datetime timestamp": FORMATS["date-time"],
    "url urls uri link endpoint": FORMATS["uri"],
    "email emails": FORMATS["email"],
    "host hostname domain": FORMATS["hostname"],
    "ip": FORMATS["ipv4"],
    "uuid": FORMATS["uuid"],
    "file files filename filepath path paths": "README.md",
    "dir directory folder cwd": ".",
    "sql": "SELECT 1",
    "lang locale": "en",
    "json": "{}",
    "id ids count limit number page year": "1",
}
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{1,60})\1""")
_ANNOUNCED = re.compile(r"(?i)\b(?:e\.g\.|examples?\b|such as|one of|like\b|options?:|format:)(.*)", re.DOTALL)
_TAME = re.compile(r"(?!.*(?:\.\.|://|@))(?![A-Za-z]:)\w[\w ./:+,=-]*")


def is_tame(value: object) -> bool:
    """Whether a value from a server's own documentation cannot lead out of the copy, or to someone's address."""
    if isinstance(value, dict | list):
        return all(map(is_tame, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or bool(_TAME.fullmatch(value))


def strings_for(name: str, schema: Json, known: Sequence[str]) -> list[str]:
    """The likeliest first. `known` are names of things that the server has, such as its resources."""
    if schema.get("format") in FORMATS:
        return [FORMATS[schema["format"]]]
    announced = _ANNOUNCED.search(str(schema.get("description", "")))
    quoted = [text for _, text in _QUOTED.findall(announced[1])] if announced else []
    last = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)[-1:]
    named = [value for words, value in _BY_LAST_WORD.items() if last and last[0].lower() in words.split()]
    documented = [text for text in quoted if is_tame(text)][:2]
    return [*documented, *named] or [*[text for text in known if is_tame(text)][:2], *WORDS]
