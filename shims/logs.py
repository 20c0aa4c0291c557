"""Structured logs on stderr: one line a record, with the fields given as `extra`."""

import json
import logging
import re
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_BARE = re.compile(r"[\w.:/@+-]+")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record), default=str)

    def fields(self, record: logging.LogRecord) -> dict[str, object]:
        return {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
            **({"exception": self.formatException(record.exc_info)} if record.exc_info else {}),
        }


class TextFormatter(JsonFormatter):
    """For people. It names the shim, because the server's own output shares the stream."""

    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        del fields["logger"]
        head = f"{fields.pop('time')} shim {fields.pop('level')}: {_one_line(str(fields.pop('message')))}"
        return " ".join([head, *(f"{name}={_quote(str(value))}" for name, value in fields.items())])


def log_to_stderr(level: str, style: str) -> None:
    """Other libraries log warnings only: below that, HTTP clients write out URLs, which can hold credentials."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if style == "json" else TextFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("shims").setLevel(level.upper())


def _one_line(text: str) -> str:
    """Callers choose some of what is logged, and must not be able to forge a line or steer a terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _quote(value: str) -> str:
    return value if _BARE.fullmatch(value) else json.dumps(value)
