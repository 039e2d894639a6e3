"""Holds the server to docs/openapi.yaml."""

import fnmatch
import re
from pathlib import Path

import jsonschema
import openapi_spec_validator
import yaml

from dicomweb import make_series, stow

ROOT = Path(__file__).resolve().parents[3]
DOCUMENT = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
OPERATIONS = [
    (method.upper(), path, operation)
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
]
VIEWERS_RIGHTS = None, "view", "list", "export"


def check(operation, response):
    responses = operation["responses"]
    described = responses.get(str(response.status)) or responses["default"]
    if "$ref" in described:
        described = DOCUMENT["components"]["responses"][described["$ref"].split("/")[-1]]
    if "content" not in described:
        assert not response.body
        return
    kind = response.headers.get_content_type()
    [content] = [value for key, value in described["content"].items() if fnmatch.fnmatch(kind, key)]
    if "schema" in content:
        jsonschema.validate(
            response.json(), content["schema"] | {"components": DOCUMENT["components"]}
        )


def test_the_document_is_valid_and_has_every_route():
    openapi_spec_validator.validate(DOCUMENT)
    source = (ROOT / "server/api/table.c").read_text()
    source = source[source.index("#define") : source.index("#define FIELD")]
    texts = {}

    def text_of(words):
        return "".join(texts.get(word, word.strip('"')) for word in words.split())

    for name, words in re.findall(r"#define (\w+) (.*)", source):
        texts[name] = text_of(words)
    macros, table = source.split("routes[]")
    rows = re.findall(r'\{"(\w+)", ([^,]+),', table)
    rows += [("GET", words) for words in re.findall(r"(?:SEARCH|RETRIEVE)\(([^,)]+)", table)]
    for level in re.findall(r"RETRIEVE_ALL\((\w+)", table):
        rows += [("GET", level + end) for end in re.findall(r"RETRIEVE\(level([^,]*),", macros)]

    def shapes(routes):
        return {(method, re.sub(r"\{\w+\}", "{}", path)) for method, path, *_ in routes}

    assert shapes((method, text_of(words)) for method, words in rows) == shapes(OPERATIONS)


def test_every_operation_answers_as_described(start, ball, scans):
    server = start("--settle-after", 1000)
    [instance] = make_series(1)
    stow(server, [instance])
    link = server.request("POST", "/api/links", {"volume": ball}).json()
    viewer = server.request("POST", "/api/tokens", {"role": "viewer", "name": "a"}).json()["token"]
    values = {
        "volume": ball,
        "room": "a",
        "token": link["token"],
        "study": instance.StudyInstanceUID,
        "series": instance.SeriesInstanceUID,
        "instance": instance.SOPInstanceUID,
        "frames": 1,
    }
    bodies = {
        "/api/links": {"volume": ball},
        "/api/tokens": {"role": "viewer", "name": "b"},
        "/api/volumes": (scans / "spare.nii").read_bytes(),
    }
    queries = {"export": "?format=nii", "slice": "?index=1", "volumes": "?name=spare.nii"}
    unserved = set()
    # Each deletion is followed by the restoration that undoes it.
    for method, path, operation in OPERATIONS:
        name = "index.html" if method == "GET" else "unknown"
        url = path.format(**values, name=name, rest="7FE00010" if "bulk" in path else ".zattrs")
        url += queries.get(path.split("/")[-1], "")
        body = bodies.get(path) if method == "POST" else None
        if operation.get("security") != []:
            assert server.request(method, url, body, token="").status == 401, path
        if operation.get("x-right") not in VIEWERS_RIGHTS:
            assert server.request(method, url, body, token=viewer).status == 403, path
        if operation["summary"] == "STOW-RS":
            response = stow(server, [instance], url)
        else:
            token = viewer if operation.get("x-right") in VIEWERS_RIGHTS else None
            response = server.request(method, url, body, token=token)
        check(operation, response)
        if response.status >= 400:
            unserved.add(path.split("/")[-1])
    assert unserved <= {"sign-in", "signed-in", "socket"}
