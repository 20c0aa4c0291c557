"""The three transports, as a client sees them. Each puts whatever arrives into `incoming`."""

import http.client
import json
import queue
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit

PATIENCE = 30
REFUSALS = (401, 403, 413, 421, 429)


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


class Stdio:
    def __init__(self, process):
        self.process, self.incoming = process, queue.Queue()
        _in_background(self._read)

    def _read(self):
        with suppress(ValueError):
            for line in self.process.stdout:
                with suppress(ValueError):
                    self.incoming.put(json.loads(line))
        self.incoming.put(None)

    def send(self, message, headers):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def listen(self, headers):
        pass

    def close(self):
        pass


class Http:
    usual_path = "/mcp"

    def __init__(self, port, path):
        """A client that was given a path of its own follows no redirect."""
        self.port, self.path, self.incoming = port, path or self.usual_path, queue.Queue()
        self.follows = not path
        self.session, self.sockets = {}, []

    def request(self, verb, path, headers, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.connect()
        self.sockets.append(connection.sock)
        usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        # A server may answer before it has read a body that it refuses.
        with suppress(ConnectionError):
            connection.request(verb, path, body and json.dumps(body), usual | self.session | headers)
        response = connection.getresponse()
        if response.status == 307 and self.follows:
            target = urlsplit(response.getheader("location"))
            return self.request(verb, target._replace(scheme="", netloc="").geturl(), headers, body)
        return response

    def send(self, message, headers):
        if "id" in message and "method" in message:
            _in_background(self._post, message, headers)
        else:
            self._post(message, headers)

    def _post(self, message, headers):
        with suppress(OSError, http.client.HTTPException):
            response = self.request("POST", self.path, _routing(message) | headers, message)
            if session := response.getheader("mcp-session-id"):
                self.session["Mcp-Session-Id"] = session
            if "event-stream" in response.getheader("content-type", ""):
                self._events(response)
            elif response.status != 202:
                self.incoming.put(_whole(response, message.get("id")))

    def _events(self, response):
        with suppress(OSError, ValueError, http.client.HTTPException):
            for line in response:
                if line.startswith(b"data: {"):
                    self.incoming.put(json.loads(line[5:]))

    def listen(self, headers):
        _in_background(self._events, self.request("GET", self.path, headers))

    def close(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


class Sse(Http):
    usual_path = "/sse"
    endpoint = None

    def send(self, message, headers):
        if not self.endpoint:
            stream = self.request("GET", self.path, headers)
            if stream.status != 200:
                self.incoming.put({"id": message["id"], "status": stream.status})
                return
            self.endpoint = next(line[5:].strip().decode() for line in stream if line.startswith(b"data:"))
            _in_background(self._events, stream)
        if (response := self.request("POST", self.endpoint, headers, message)).status != 202:
            self.incoming.put({"id": message.get("id"), "status": response.status})

    def listen(self, headers):
        pass


def _whole(response, request_id):
    with suppress(ValueError, TypeError, KeyError):
        if (message := json.loads(response.read()))["id"] == request_id and response.status not in REFUSALS:
            return message
    return {"id": request_id, "status": response.status}


def _routing(message):
    params = message.get("params", {})
    if not (version := params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")):
        return {}
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
    if name := params.get("name") or params.get("uri"):
        headers["Mcp-Name"] = f"=?base64?{b64encode(name.encode()).decode()}?="
    return headers
