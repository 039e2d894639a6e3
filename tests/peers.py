"""Starts other people's servers on loopback, for tests and benchmarks: Orthanc and HAProxy."""

import contextlib
import copy
import http.client
import json
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

from serving import PATIENCE_S, Response, until

ORTHANC = shutil.which("Orthanc", path="/usr/sbin:/usr/bin")
DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
HAPROXY = shutil.which("haproxy", path="/usr/sbin:/usr/bin")


def free_port():
    """For a program that cannot listen on port 0 and say what it got."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(words, **options):
    with subprocess.Popen(words, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Orthanc:
    def __init__(self, port):
        self.port = port

    def open(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)

    def request(self, method, path, body=None):
        with contextlib.closing(self.open()) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
            response = connection.getresponse()
            result = Response(response.status, response.headers, response.read())
        assert result.status == 200, result.body
        return result

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextlib.contextmanager
def orthanc(**settings):
    """It answers only this machine. Old versions cannot also bind to loopback alone."""
    peer = Orthanc(free_port())
    with tempfile.TemporaryDirectory() as folder:
        usual = {
            "HttpPort": peer.port,
            "HttpBindAddresses": ["127.0.0.1"],
            "RemoteAccessAllowed": False,
            "DicomServerEnabled": False,
            "StorageDirectory": folder,
            "Plugins": [str(DICOMWEB_PLUGIN)],
        }
        Path(folder, "orthanc.json").write_text(json.dumps(usual | settings))
        with running([ORTHANC, f"{folder}/orthanc.json"]) as process:
            until(lambda: process.poll() is not None or peer.is_up())
            assert process.poll() is None, "Orthanc did not start"
            yield peer


@contextlib.contextmanager
def haproxy(nodes, certificate):
    """Runs deploy/haproxy.cfg in front of the nodes, and gives a stand-in for them all."""
    text = (Path(__file__).resolve().parent.parent / "deploy/haproxy.cfg").read_text()
    for index, node in enumerate(nodes):
        text = re.sub(rf"voxwire-{index}\.\S+", f"127.0.0.1:{node.port}", text)
    text = re.sub(r"(?m)^resolvers .*\n(?: .*\n)+| resolvers \S+| log .*", "", text)
    with socket.create_server(("127.0.0.1", 0)) as door, tempfile.NamedTemporaryFile("w") as file:
        text = text.replace(":8443", f"fd@{door.fileno()}")
        file.write(text.replace("/etc/voxwire/proxy.pem", str(certificate)))
        file.flush()
        front = copy.copy(nodes[0])
        front.port = door.getsockname()[1]
        front.tls = ssl.create_default_context(cafile=certificate)
        with running([HAPROXY, "-db", "-f", file.name], pass_fds=[door.fileno()]):
            yield front
