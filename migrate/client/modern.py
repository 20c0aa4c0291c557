"""A client of 2026-07-28: everything in each request's `_meta`, and questions as `input_required` results."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy

from migrate.client.base import CLIENT_INFO, MAX_ROUNDS, TOOLS, Answerer, Client, Introduction, outcome
from migrate.client.connection import Connection, NoReply
from migrate.client.headers import mirrored
from migrate.client.json_values import Json, objects_in
from shims.protocol import errors, names, questions, results, tasks
from shims.protocol.jsonrpc import member
from shims.protocol.tools import Tool, modernize
from shims.upstream import Message

CACHEABLE = results.LISTS | {"resources/read"}
RETIRED_CODES = (errors.RESOURCE_NOT_FOUND, errors.URL_ELICITATION_REQUIRED)
POLL_SECONDS = 0.1


class ModernClient(Client):
    def __init__(self, connection: Connection, answer: Answerer | None) -> None:
        super().__init__(connection, answer)
        connection.on_request = self._refuse
        self._tools: dict[str, Tool] = {}
        self._with_tasks = {names.CLIENT_CAPABILITIES: self.capabilities | tasks.REQUIRED}

    async def open(self) -> None:
        result = await self.result("server/discover", {})
        if not isinstance(versions := result.get("supportedVersions"), list):
            raise NoReply("the reply to server/discover names no protocol version")
        self.introduction = Introduction(
            [str(version) for version in versions],
            member(result, "_meta", names.SERVER_INFO),
            member(result, "capabilities"),
            result.get("instructions"),
        )

    def enveloped(self, method: str, params: Json) -> tuple[str, Json, dict[str, str]]:
        """The request with its `_meta` and headers. What `params` already has in `_meta` wins."""
        meta = {
            names.PROTOCOL_VERSION: names.MODERN,
            names.CLIENT_INFO: CLIENT_INFO,
            names.CLIENT_CAPABILITIES: self.capabilities,
            **params.get("_meta", {}),
        }
        tool = self._tools.get(params["name"]) if method == "tools/call" else None
        return method, params | {"_meta": meta}, mirrored(meta[names.PROTOCOL_VERSION], method, params, tool)

    async def request(self, method: str, params: Json) -> Message:
        reply = await self.connection.request(*self.enveloped(method, params))
        self._check(method, reply)
        if method == TOOLS.method:
            for tool in objects_in(member(reply, "result").get("tools")):
                with suppress(ValueError):
                    self._tools[str(tool.get("name"))] = modernize(deepcopy(tool))
        return reply

    async def call(self, method: str, params: Json, *, log_level: str, as_task: bool) -> Json:
        meta = {**params.get("_meta", {}), names.LOG_LEVEL: log_level, **(self._with_tasks if as_task else {})}
        retry: Json = {}
        for _ in range(MAX_ROUNDS):
            reply = await self.request(method, params | retry | {"_meta": meta})
            result = member(reply, "result")
            if result.get("resultType") == "task":
                return await self._task_outcome(result.get("taskId")) | {"task": True}
            if result.get("resultType") != "input_required":
                return outcome(reply)
            retry = {"inputResponses": self._answers(member(result, "inputRequests"))}
            if "requestState" in result:
                retry["requestState"] = result["requestState"]
        raise NoReply(f"{method} still requires input after {MAX_ROUNDS} rounds")

    async def subscribe(self, uris: Sequence[str]) -> None:
        wanted: Json = dict.fromkeys(names.LIST_CHANGES.values(), True)
        wanted["resourceSubscriptions"] = list(uris)
        stream = self.connection.open_stream(*self.enveloped("subscriptions/listen", {"notifications": wanted}))
        waiting = asyncio.create_task(self.connection.wait_until(self.acknowledged, self.connection.timeout))
        await asyncio.wait([stream, waiting], return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()

    def acknowledged(self) -> bool:
        return any(message["method"] == names.ACKNOWLEDGED for message in self.connection.notifications)

    def _answers(self, requests: Json) -> Json:
        answers = {}
        for key in requests:
            request = member(requests, key)
            if request.get("method") not in questions.METHODS:
                raise NoReply(f"inputRequests holds {request.get('method')}, which is not a question")
            if not self.answer:
                raise NoReply(f"inputRequests holds {request['method']}, for a client that cannot be asked")
            answers[key] = self.answer(request["method"], member(request, "params"))
        return answers

    async def _task_outcome(self, task_id: object) -> Json:
        handle = {"taskId": task_id, "_meta": self._with_tasks}
        answered: set[str] = set()
        clock = asyncio.get_running_loop().time
        deadline = clock() + self.connection.timeout
        while clock() < deadline:
            reply = await self.request("tasks/get", handle)
            task = member(reply, "result")
            if "error" in reply:
                return outcome(reply)
            if task.get("status") == "cancelled":
                return {"error": {"message": task.get("statusMessage") or "cancelled"}}
            if task.get("status") in ("completed", "failed"):
                return outcome(task)
            if fresh := {key: value for key, value in member(task, "inputRequests").items() if key not in answered}:
                answered.update(fresh)
                await self.result("tasks/update", handle | {"inputResponses": self._answers(fresh)})
            await asyncio.sleep(POLL_SECONDS)
        raise NoReply(f"the task did not finish within {self.connection.timeout:g} s")

    def _check(self, method: str, reply: Message) -> None:
        if "error" in reply:
            if (code := member(reply, "error").get("code")) in RETIRED_CODES:
                self.breach(f"{method} gave error {code}, which {names.MODERN} has retired")
            return
        result = member(reply, "result")
        cacheable = method in CACHEABLE and result.get("resultType") != "input_required"
        required = ("resultType", "ttlMs", "cacheScope") if cacheable else ("resultType",)
        if missing := [key for key in required if key not in result]:
            self.breach(f"the result of {method} lacks {', '.join(missing)}")

    def _refuse(self, request: Message) -> None:
        self.breach(f"the server sent a request of its own, {request['method']}")
        self.connection.send(errors.no_such_method(request["method"]).response(request["id"]))
