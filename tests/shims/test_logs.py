import json
import logging

from shims.logs import JsonFormatter, TextFormatter


def record():
    fields = {"name": "shims.x", "levelname": "WARNING", "msg": "tool %s", "args": ("a\nb\x1b",), "created": 0}
    return logging.makeLogRecord({**fields, "status": 401, "reason": 'no "token"\n'})


def test_json_holds_the_extra_fields():
    assert json.loads(JsonFormatter().format(record())) == {
        "time": "1970-01-01T00:00:00.000+00:00",
        "level": "warning",
        "logger": "shims.x",
        "message": "tool a\nb\x1b",
        "status": 401,
        "reason": 'no "token"\n',
    }


def test_text_stays_on_one_line_whatever_a_caller_sent():
    line = TextFormatter().format(record())
    assert line == r'1970-01-01T00:00:00.000+00:00 shim warning: tool a\nb\x1b status=401 reason="no \"token\"\n"'
