"""Drawing a value that satisfies a JSON Schema, with Hypothesis."""

import json
import tempfile
import warnings
from functools import cache

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.strategies import DataObject, data

SEED = 20260728

# Hypothesis keeps its tables in the working directory, which is the user's, and its plug-in makes them on import.
_scratch = tempfile.TemporaryDirectory(prefix="migrate-")
set_hypothesis_home_dir(_scratch.name)

from hypothesis_jsonschema import from_schema  # noqa: E402


@cache
def drawn(schema: str) -> str:
    """JSON text in and out. The first example is the simplest, and so the likeliest to be accepted."""
    values = []

    @seed(SEED)
    @settings(
        max_examples=1,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(data())
    def collect(source: DataObject) -> None:
        values.append(source.draw(from_schema(json.loads(schema), allow_x00=False, codec="ascii")))

    with warnings.catch_warnings(action="ignore"):
        collect()
    return json.dumps(values[0])
