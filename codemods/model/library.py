"""What is known about calls that leave the project. A call that is in no table here counts as an effect."""

import re
from enum import Flag, IntEnum, auto


class Does(Flag):
    NOTHING = 0
    READS = auto()
    """Looks at something that another call can change."""
    DRAWS = auto()
    """Gives a new value each time, as the clock does."""
    ACTS = auto()
    STORES = auto()
    """Acts on memory that outlives the call."""
    EDITS = auto()
    """Changes a value of the running function."""
    EDITS_GIVEN = auto()
    """Changes a value of its caller."""
    WRAPPED = auto()
    """Goes through a decorator."""


class Shape(IntEnum):
    SCALAR = 0
    FLAT = 1
    """A built-in collection of scalars."""
    NESTED = 2
    """A built-in collection of those."""
    PLAIN = 3
    """Scalars in collections of any depth."""
    HOLDER = 4
    """A built-in collection of anything."""
    OBJECT = 5


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SCALARS = words("str int float bool bytes None Optional Union Literal Annotated Final typing")
_COLLECTIONS = words("list dict set tuple List Dict Set Tuple Sequence Mapping")
_OTHER_COLLECTIONS = words("frozenset deque defaultdict OrderedDict Counter MutableMapping")


def annotated_shape(annotation: str) -> Shape:
    bare = re.sub(r"(?s)Literal\[.*?\]|,\s*(\w+\.)?Field\(.*", " None ", annotation)
    names = [each for each in re.findall(r"\w+", bare) if each not in _SCALARS]
    if not names:
        return Shape.SCALAR
    if names[0] not in _COLLECTIONS | _OTHER_COLLECTIONS:
        return Shape.OBJECT
    if not _COLLECTIONS.issuperset(each for each in names if each != "Any"):
        return Shape.HOLDER
    is_exact = len(names) < 3 and all(re.search(rf"\b{each}\b(?!\[)", bare) is None for each in names)
    return Shape(len(names)) if is_exact else Shape.PLAIN


_CALLS = [
    (r"time\.(time|monotonic|perf_counter)(_ns)?|time\.strftime|os\.(urandom|getpid)", Does.DRAWS, Shape.SCALAR),
    (r"random\.(rand\w+|uniform|getrandbits)|secrets\.(token_\w+|rand\w+)", Does.DRAWS, Shape.SCALAR),
    (r"(random|secrets)\.choices?|random\.sample", Does.DRAWS, None),
    (r"uuid\.uuid[1467]|datetime\.date(time)?\.(now|utcnow|today)", Does.DRAWS, Shape.OBJECT),
    (r"os\.path\.(l?exists|is(file|dir|link)|get\w+|realpath)", Does.READS, Shape.SCALAR),
    (r"json\.load", Does.ACTS, Shape.PLAIN),
    (r"os\.listdir|glob\.glob", Does.READS, Shape.FLAT),
    (r"subprocess\.(check_output|check_call|call|getoutput)|os\.system|tempfile\.mkdtemp", Does.ACTS, Shape.SCALAR),
    (
        r"len|str|int|float|bool|bytes|repr|ascii|format|round|abs|sum|any|all|chr|ord|hex|bin|pow|callable|hasattr"
        r"|isinstance|issubclass|json\.dumps|os\.(getenv|getcwd|fspath)|re\.(sub|escape)|(time|asyncio|anyio)\.sleep"
        r"|(math|textwrap|html|base64|unicodedata|fnmatch|statistics|platform|os\.path|traceback)\.\w+|pprint\.pformat"
        r"|urllib\.parse\.(\w*quote\w*|urlencode|urljoin)|shlex\.(quote|join)|inspect\.is\w+|asyncio\.iscoroutine\w*"
        r"|(logging|loguru|structlog)\.(?!get_?[lL]ogger).*|warnings\.warn",
        Does.NOTHING,
        Shape.SCALAR,
    ),
    (r"range|divmod|shlex\.split|re\.(split|findall)|difflib\.get_close_matches", Does.NOTHING, Shape.FLAT),
    (r"json\.loads|dataclasses\.asdict|urllib\.parse\.parse_qsl?|yaml\.safe_load", Does.NOTHING, Shape.PLAIN),
    (
        r"list|tuple|set|frozenset|dict|sorted|reversed|enumerate|zip|filter|map|min|max|copy\.(deep)?copy|vars"
        r"|collections\.\w+|itertools\.(?!count|cycle)[\w.]+|dataclasses\.replace",
        Does.NOTHING,
        None,
    ),
    (
        r"(re|datetime|decimal|fractions|uuid|pathlib|hashlib|inspect|urllib\.parse|ipaddress|zoneinfo|typing)\.[\w.]+"
        r"|type|super|object|(mcp\.types|mcp_types|pydantic|fastmcp\.tools|mcp\.server\.elicitation)\.[\w.]+"
        r"|logging\.getLogger|structlog\.get_logger|functools\.partial|contextlib\.suppress"
        r"|[\w.]*(Error|Exception|Warning)",
        Does.NOTHING,
        Shape.OBJECT,
    ),
]


def known_call(name: str) -> tuple[Does, Shape | None] | None:
    """What a call does and gives. No shape means that the result is made of the arguments."""
    return next(((does, shape) for pattern, does, shape in _CALLS if re.fullmatch(pattern, name)), None)


CARRIED_TYPES = ("datetime.datetime", "datetime.date", "uuid.UUID", "pathlib.Path", "decimal.Decimal")
"""Immutable, and whole after a trip through JSON."""

MUTATORS = words(
    "append appendleft extend insert remove pop popleft popitem clear sort reverse update setdefault add discard "
    "difference_update intersection_update move_to_end"
)
SCALAR_MEMBERS = (frozenset(dir(str)) | frozenset(dir(bytes)) | frozenset(dir(float)) | frozenset(dir(int))) | words(
    "isoformat strftime timestamp total_seconds hexdigest digest group as_posix model_dump_json year month day days"
)
PLAIN_FIELDS = words("text stdout stderr returncode status_code lastrowid rowcount")
PLAIN_RESULTS = {"json": Shape.PLAIN, "readlines": Shape.FLAT, "read": Shape.SCALAR, "decode": Shape.SCALAR}
"""What these give on an object of any library. Should one not, its value stays in the process."""
AMBIGUOUS = words("join replace find format translate partition")
"""Of a string, but as likely of a client or a database."""
SPLITTERS = words("split rsplit splitlines partition rpartition groups")
LOOKUPS = words("get pop popleft setdefault")
VIEWS = words("keys values items copy most_common union intersection difference issubset issuperset isdisjoint")
MODEL_METHODS = words("model_dump model_dump_json model_copy model_json_schema model_validate model_validate_json")
PATH_NAMES = words("joinpath with_name with_suffix with_stem relative_to is_relative_to expanduser resolve absolute")
PATH_READS = words("exists is_file is_dir is_symlink read_text read_bytes")
LOGGERS = ("logging", "structlog")
LOG_LEVELS = words("trace debug info success warning warn error exception critical log bind isEnabledFor")
HARMLESS_ON_CONTEXT = LOG_LEVELS | words(
    "report_progress send_log_message send_progress_notification check_client_capability client_supports_extension "
    "get_context current_context get"
)
PLAIN_BASES = (
    r"pydantic\..*BaseModel|(enum|abc|typing|typing_extensions|mcp\.types)\.\w+|str|int|[\w.]*(Error|Exception)"
)
PLAIN_DECORATORS = words("staticmethod classmethod property wraps override final tool prompt resource")
SPECIAL_METHODS = r"__(str|repr|format|len|bool|a?iter|a?next|contains|eq|lt|gt|add)__"
HARMLESS_SUPPORT = (
    r"current_\w+|session_(of|id\w*)|has_\w*session|check_arguments|listed_tool|\w+_result|log_threshold|callers_\w+"
    r"|\w+_by_(name|uri)|field_name|seconds|timestamp|is_\w+"
)
"""The functions of the support module that other fixes put into a handler, and that change nothing."""
FACTORY = r"default_factory=(?!(list|dict|set)\b)"
CACHES = words("cache lru_cache cached_property")
