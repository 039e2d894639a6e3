"""Starts a server and talks to it, with the standard library alone. For tests and benchmarks."""

import http.client
import json
import os
import re
import signal
import socket
import ssl
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PATIENCE_S = 60


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Closed(Exception):
    """The server closed a WebSocket. The code is None if it did not say why."""

    def __init__(self, code):
        super().__init__(code)
        self.code = code


class Refused(Exception):
    def __init__(self, status):
        super().__init__(status)
        self.status = status


def until(condition):
    """Waits for something that sends no event, and returns it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Socket:
    """A WebSocket client that copies each payload once, so that it can keep up in benchmarks."""

    def __init__(self, port, path, headers=None, tls=None):
        self.tcp = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        if tls:
            self.tcp = tls.wrap_socket(self.tcp, server_hostname="127.0.0.1")
        self.tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.room = bytearray()
        lines = {
            "Host": f"127.0.0.1:{port}",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "dm94d2lyZSB0ZXN0IGtleQ==",
            "Sec-WebSocket-Protocol": "voxwire.1",
        } | (headers or {})
        head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
        self.tcp.sendall(f"GET {path} HTTP/1.1\r\n{head}\r\n".encode())
        answer = b""
        while not answer.endswith(b"\r\n\r\n"):
            answer += self.read(1)
        if (status := int(answer.split()[1])) != 101:
            self.close()
            raise Refused(status)
        self.hello = self.receive()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.tcp.close()

    def read(self, size):
        """The result lasts until the next read."""
        if size > len(self.room):
            self.room = bytearray(size)
        view = memoryview(self.room)[:size]
        done = 0
        while done < size:
            try:
                count = self.tcp.recv_into(view[done:])
            except ConnectionResetError:
                count = 0
            if not count:
                raise Closed(None)
            done += count
        return view

    def send_frame(self, opcode, data, last=True):
        size = len(data)
        if size < 126:
            length = bytes([0x80 | size])
        elif size < 1 << 16:
            length = struct.pack("!BH", 0xFE, size)
        else:
            length = struct.pack("!BQ", 0xFF, size)
        self.tcp.sendall(bytes([last << 7 | opcode]) + length + bytes(4) + data)

    def send(self, type, **fields):
        self.send_frame(1, json.dumps({"type": type, **fields}).encode())

    def read_frame(self):
        first, size = self.read(2)
        if size >= 126:
            size = int.from_bytes(self.read(2 if size == 126 else 8))
        return first & 15, self.read(size)

    def receive(self, ack=True, copy=True):
        """The next message. A binary one has its payload under "payload"."""
        opcode, data = self.read_frame()
        while opcode == 9:
            self.send_frame(10, bytes(data))
            opcode, data = self.read_frame()
        if opcode == 8:
            raise Closed(int.from_bytes(data[:2]))
        if opcode == 1:
            message = json.loads(bytes(data))
        else:
            end = 4 + int.from_bytes(data[:4], "little")
            assert end % 8 == 0
            message = json.loads(bytes(data[4:end]))
            message["payload"] = bytes(data[end:]) if copy else data[end:]
        if ack and "seq" in message:
            self.send("ack", seq=message["seq"])
        return message

    def ask(self, type, **fields):
        self.send(type, **fields)
        return self.receive()

    def drain(self, ack=True):
        """The messages that come before the answer to a request that needs no device."""
        self.send("no such type", id=1 << 52)
        messages = []
        while (message := self.receive(ack)).get("id") != 1 << 52:
            messages.append(message)
        return messages

    def close_code(self):
        try:
            while True:
                self.receive(ack=False)
        except Closed as closed:
            return closed.code


class Server:
    def __init__(self, binary, data, *words, device="cpu", killable=False):
        self.data = Path(data)
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [binary, "serve", "--listen", "127.0.0.1:0", "--data", data, "--device", device]
        self.process = subprocess.Popen(
            [*map(str, command), *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            start_new_session=killable,
        )
        self.url = self.process.stdout.readline().decode().strip()
        found = re.fullmatch(r"https?://[^/]+:(\d+)/#token=(\S+)", self.url)
        assert found, self.log()
        self.port, self.token = int(found[1]), found[2]
        self.base = self.url.split("/#")[0]
        self.tls = None
        if self.url.startswith("https:"):
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self.tls.load_verify_locations(self.data / "certificate.pem")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def log(self):
        return os.pread(self.errors.fileno(), 1 << 24, 0).decode(errors="replace")

    def events(self):
        return [json.loads(line) for line in self.log().splitlines()]

    def audit(self):
        return [json.loads(line) for line in (self.data / "audit.log").read_text().splitlines()]

    def kill(self):
        """Ends it as a power cut would, with its workers and importers."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()
        self.errors.close()

    def stop(self):
        if self.errors.closed:
            return
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE_S) == 0, self.log()
            assert "Sanitizer" not in self.log(), self.log()
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.errors.close()

    def open(self):
        if self.tls:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=PATIENCE_S, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)

    def request(self, method, path, body=None, headers=None, token=None):
        """With token="" it sends none. A dictionary as the body is sent as JSON."""
        token = self.token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        connection = self.open()
        try:
            body = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def volumes(self):
        return self.get("/api/volumes").json()["volumes"]

    def connect(self, volume, room=None, token=None, port=None, headers=None):
        ticket = self.request("POST", "/api/tickets", token=token).json()["ticket"]
        path = f"/api/volumes/{volume}{f'/rooms/{room}' if room else ''}/socket?ticket={ticket}"
        return Socket(port or self.port, path, headers, self.tls)

    def metric(self, name):
        """Its values, one for each worker where it has several."""
        text = self.get("/metrics").body.decode()
        return [float(value) for value in re.findall(rf"^voxwire_{name}\b\S* (\S+)$", text, re.M)]

    def workers(self):
        """The IDs of the server's worker processes."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            try:
                name, rest = path.read_text().split("(", 1)[1].rsplit(")", 1)
            except OSError:
                continue
            state, parent = rest.split()[:2]
            if name == "voxwire-worker" and state != "Z" and int(parent) == self.process.pid:
                found.append(int(path.parent.name))
        return found
