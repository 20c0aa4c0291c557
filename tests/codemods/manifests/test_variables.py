from pathlib import Path

import pytest

from codemods.manifests.variables import variables


def found(name, text, encoding="utf-8"):
    return list(variables({Path("/p", name): text.encode(encoding)}, "FASTMCP_"))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        (".env", "FASTMCP_PORT=80 # why", "80"),
        (".env.production", "export fastmcp_port = '80'", "80"),
        (".env", "FASTMCP_PORT=\nOTHER=1", None),
        ("Dockerfile", "ENV FASTMCP_PORT 80", "80"),
        ("Dockerfile", 'ENV KEY=hunter2 FASTMCP_PORT="80"', "80"),
        ("compose.yaml", "      - FASTMCP_PORT=${FASTMCP_PORT:-1}", None),
        ("compose.yaml", "      - FASTMCP_PORT\n      - OTHER=1", None),
        ("k8s/app.yml", '- name: FASTMCP_PORT\n  value: "80"', "80"),
        (".github/workflows/ci.yml", "  FASTMCP_PORT: 80", "80"),
        ("fastmcp.json", '{"env": {"FASTMCP_PORT": "80"}}', "80"),
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")])
def test_each_way_to_set_one(name, text, value, newline, encoding):
    (variable,) = found(name, f"# FASTMCP_HOST=x\n{text}\n".replace("\n", newline), encoding)
    assert (variable.name, variable.value, variable.where.number) == ("FASTMCP_PORT", value, 2)
    assert variable.in_ci == name.startswith(".github")
    assert "80" not in variable.where.text and "hunter2" not in variable.where.text


def test_reading_one_is_not_setting_it():
    assert found("run.sh", 'echo $FASTMCP_PORT "${FASTMCP_HOST}" fastmcp_server.py MY_FASTMCP_X=1\n') == []
