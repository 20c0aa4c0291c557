"""A Legacy server on `mcp` 1.x that offers what the official conformance suite calls by name.

It knows nothing of 2026-07-28: it asks its questions as requests and runs experimental Tasks.
"""

import asyncio
import base64
import json

import anyio
from mcp import McpError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.stdio import stdio_server

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
SILENCE = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="
IMAGE = types.ImageContent(type="image", data=PIXEL, mimeType="image/png")
STRING = {"type": "string"}

server = Server("conformance-subject", version="1")
server.experimental.enable_tasks()
tools = {}


def tool(name, schema=None, task=None):
    def register(function):
        execution = types.ToolExecution(taskSupport=task) if task else None
        listing = types.Tool(name=name, description=name, inputSchema=schema or fields(), execution=execution)
        tools[name] = listing, function
        return function

    return register


def fields(**properties):
    return {"type": "object", "properties": properties}


def text(value):
    return types.TextContent(type="text", text=str(value))


def result(*content, failed=False):
    blocks = [text(block) if isinstance(block, str) else block for block in content]
    return types.CallToolResult(content=blocks, isError=failed)


def embedded(uri):
    contents = types.TextResourceContents(uri=uri, mimeType="text/plain", text="Enclosed.")
    return types.EmbeddedResource(type="resource", resource=contents)


def session():
    return server.request_context.session


async def ask(title, message="Please fill this in.", **properties):
    schema = fields(**properties) | {"title": title}
    answer = await session().elicit(message, schema, server.request_context.request_id)
    return f"action={answer.action}, content={json.dumps(answer.content)}"


async def sample(prompt="Say something."):
    message = types.SamplingMessage(role="user", content=text(prompt))
    request_id = server.request_context.request_id
    return (await session().create_message([message], max_tokens=100, related_request_id=request_id)).content.text


async def roots():
    return " ".join(str(root.uri) for root in (await session().list_roots()).roots)


@server.list_tools()
async def list_tools():
    return [listing for listing, _ in tools.values()]


@server.call_tool(validate_input=False)
async def call_tool(name, arguments):
    returned = await tools[name][1](arguments)
    return returned if isinstance(returned, types.Result) else result(str(returned))


def constant(name, value, schema=None):
    @tool(name, schema)
    async def answer(arguments):
        return value


def question(name, asking):
    @tool(name)
    async def answer(arguments):
        return f"state-ok: {await asking()}"


constant("test_simple_text", result("Plain words."))
constant("test_image_content", result(IMAGE))
constant("test_audio_content", result(types.AudioContent(type="audio", data=SILENCE, mimeType="audio/wav")))
constant("test_embedded_resource", result(embedded("test://embedded-resource")))
constant("test_multiple_content_types", result("Three kinds:", IMAGE, embedded("test://mixed-content-resource")))
constant("test_error_handling", result("It failed, as it always does.", failed=True))
constant("routed", result("Routed."), fields(region=STRING | {"x-mcp-header": "Region"}))
constant(
    "json_schema_2020_12_tool",
    result("Noted."),
    fields(name=STRING, phone=STRING, email=STRING, address={"$ref": "#/$defs/address"})
    | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": fields(city=STRING) | {"$anchor": "addressDef"}},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["name"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
)


def ask_name():
    return ask("User name", name=STRING)


async def ask_twice():
    return [await ask("Step1", name=STRING), await ask("Step2", color=STRING)]


def ask_with_defaults():
    return ask(
        "Defaults",
        name=STRING | {"default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status=STRING | {"enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    )


def ask_with_enums():
    plain = STRING | {"enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{number}", "title": f"Choice {number}"} for number in (1, 2, 3)]
    return ask(
        "Enums",
        untitledSingle=plain,
        titledSingle=STRING | {"oneOf": titled},
        legacyEnum=STRING | {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        untitledMulti={"type": "array", "items": plain},
        titledMulti={"type": "array", "items": {"anyOf": titled}},
    )


def ask_what_the_client_can_answer():
    return ask_name() if session().client_params.capabilities.elicitation else sample()


question("test_elicitation_sep1034_defaults", ask_with_defaults)
question("test_elicitation_sep1330_enums", ask_with_enums)
question("test_missing_capability", sample)
question("test_streaming_elicitation", ask_name)
for suffix, asking in {
    "elicitation": ask_name,
    "sampling": sample,
    "list_roots": roots,
    "request_state": lambda: ask("Confirm", ok={"type": "boolean"}),
    "tampered_state": ask_name,
    "multiple_inputs": lambda: asyncio.gather(ask_name(), sample(), roots()),
    "multi_round": ask_twice,
    "capabilities": ask_what_the_client_can_answer,
}.items():
    question(f"test_input_required_result_{suffix}", asking)


@tool("test_sampling", fields(prompt=STRING))
async def relay_prompt(arguments):
    return await sample(arguments["prompt"])


@tool("test_elicitation", fields(message=STRING))
async def relay_message(arguments):
    return await ask("Account", arguments["message"], username=STRING, email=STRING)


@tool("test_logging_tool")
@tool("test_tool_with_logging")
async def log(arguments):
    for stage in ("started", "half done", "done"):
        await session().send_log_message("info", stage, related_request_id=server.request_context.request_id)
        await anyio.sleep(0.02)
    return "Logged."


@tool("test_tool_with_progress")
async def report_progress(arguments):
    meta = server.request_context.meta
    for done in (0, 50, 100):
        if meta and meta.progressToken is not None:
            await session().send_progress_notification(meta.progressToken, done, 100)
        await anyio.sleep(0.02)
    return "Finished."


@tool("test_trigger_tool_change")
async def change_tools(arguments):
    await session().send_tool_list_changed()
    return "Announced."


@tool("test_trigger_prompt_change")
async def change_prompts(arguments):
    await session().send_prompt_list_changed()
    return "Announced."


@tool("greet", fields(name=STRING))
async def greet(arguments):
    return f"Hello, {arguments.get('name')}!"


def background(name, support="required"):
    """Registers `work(arguments, task)`, where `task` is None in a plain call."""

    def register(work):
        @tool(name, task=support)
        async def start(arguments):
            experimental = server.request_context.experimental
            if not experimental.is_task:
                return await work(arguments, None)
            return await experimental.run_task(lambda task: work(arguments, task))

    return register


@background("slow_compute", "optional")
async def sleep(arguments, task):
    await anyio.sleep(arguments.get("seconds", 0))
    if task and (await server.experimental.task_support.store.get_task(task.task_id)).status == "cancelled":
        # The SDK exits if the work of a cancelled task ends.
        await anyio.sleep_forever()
    return result("Computed.")


@background("failing_job")
async def fail(arguments, task):
    await anyio.sleep(0.5)
    return result("The job failed.", failed=True)


@background("protocol_error_job")
async def crash(arguments, task):
    raise RuntimeError("The job crashed.")


@background("confirm_delete")
async def confirm(arguments, task):
    answer = await task.elicit("Delete it?", fields(confirm={"type": "boolean"}))
    return result(answer.action)


@background("multi_input")
async def ask_both(arguments, task):
    # The SDK names a task's question after the address of a short-lived object, so two made back to back can share an
    # id. Plain requests that are tagged with the task do not.
    async def ask_for(field):
        related = {"io.modelcontextprotocol/related-task": {"taskId": task.task_id}}
        params = types.ElicitRequestFormParams(message=field, requestedSchema=fields(**{field: STRING}), _meta=related)
        return await session().send_request(types.ServerRequest(types.ElicitRequest(params=params)), types.ElicitResult)

    await server.experimental.task_support.store.update_task(task.task_id, status="input_required")
    answers = await asyncio.gather(ask_for("name"), ask_for("colour"))
    return result(*(answer.action for answer in answers))


@tool("test_tool_with_task", task="required")
async def ask_then_work(arguments):
    answer = await ask_name()

    async def work(task):
        return result(answer)

    return await server.request_context.experimental.run_task(work)


RESOURCES = {
    "test://static-text": ReadResourceContents("Always the same.", "text/plain"),
    "test://static-binary": ReadResourceContents(base64.b64decode(PIXEL), "image/png"),
    "test://watched-resource": ReadResourceContents("Watched.", "text/plain"),
}


@server.list_resources()
async def list_resources():
    return [types.Resource(uri=uri, name=uri, description=uri) for uri in RESOURCES]


@server.list_resource_templates()
async def list_templates():
    return [types.ResourceTemplate(uriTemplate="test://template/{id}/data", name="template")]


@server.read_resource()
async def read_resource(uri):
    if uri.host == "template":
        return [ReadResourceContents(json.dumps({"id": uri.path.split("/")[1]}), "application/json")]
    if str(uri) not in RESOURCES:
        raise McpError(types.ErrorData(code=-32002, message="Resource not found"))
    return [RESOURCES[str(uri)]]


@server.subscribe_resource()
@server.unsubscribe_resource()
@server.set_logging_level()
async def acknowledge(value):
    pass


PROMPTS = {
    "test_simple_prompt": lambda: [text("A plain prompt.")],
    "test_prompt_with_arguments": lambda arg1, arg2: [text(f"arg1={arg1!r}, arg2={arg2!r}")],
    "test_prompt_with_embedded_resource": lambda resourceUri: [embedded(resourceUri), text("Read this.")],
    "test_prompt_with_image": lambda: [IMAGE, text("Look at this.")],
}
ASKING_PROMPT = "test_input_required_result_prompt"


@server.list_prompts()
async def list_prompts():
    return [types.Prompt(name=name, description=name) for name in (*PROMPTS, ASKING_PROMPT)]


@server.get_prompt()
async def get_prompt(name, arguments):
    if name == ASKING_PROMPT:
        content = [text(await ask("User context", context=STRING))]
    else:
        content = PROMPTS[name](**arguments or {})
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=block) for block in content])


@server.completion()
async def complete(reference, argument, context):
    return types.Completion(values=[f"{argument.value}t"])


async def main():
    options = server.create_initialization_options(NotificationOptions(True, True, True))
    options.capabilities.resources.subscribe = True
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, options)


if __name__ == "__main__":
    anyio.run(main)
