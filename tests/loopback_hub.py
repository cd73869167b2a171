"""A stand-in for the Hugging Face Hub on this machine, enough to push a repository and load it back."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

USER = "tester"
TOKEN = "hf_write"
READ_TOKEN = "hf_read"
# Fine-grained: it may read all of USER's repositories, and write to USER/open alone.
FINE_TOKEN = "hf_fine"
FINE_SCOPES = [
    {"entity": {"type": "user", "name": USER}, "permissions": ["repo.content.read"]},
    {"entity": {"type": "model", "name": f"{USER}/open"}, "permissions": ["repo.content.read", "repo.write"]},
]
ROLES = {TOKEN: "write", READ_TOKEN: "read", FINE_TOKEN: "fineGrained"}


@dataclass
class LoopbackHub:
    endpoint: str
    # For a subprocess: the libraries read these variables when they are imported.
    environment: dict
    # Maps "owner/name", or "datasets/owner/name", to {path: bytes}.
    repositories: dict = field(default_factory=dict)
    private: set = field(default_factory=set)


@contextmanager
def serve(handler):
    """Run a server on a free loopback port. Yields it, with its address as `endpoint`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.endpoint = f"http://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def loopback_hub(home):
    """Yield a `LoopbackHub` whose clients keep their caches in the folder `home`, logged in as `USER`."""
    with serve(_Handler) as server:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        environment = {
            **inherited,
            "HF_ENDPOINT": server.endpoint,
            "HF_HOME": str(Path(home)),
            "HF_TOKEN": TOKEN,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            # Otherwise `datasets` reports each load to a fixed address.
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        server.hub = LoopbackHub(server.endpoint, environment)
        yield server.hub


def _digest(content):
    return hashlib.sha1(content).hexdigest()


def _commit(files):
    return _digest(repr(sorted((path, _digest(content)) for path, content in files.items())).encode())


def _entry(path, files):
    if path not in files:
        return {"type": "directory", "path": path, "size": 0, "oid": _digest(path.encode())}
    return {"type": "file", "path": path, "size": len(files[path]), "oid": _digest(files[path])}


def _paths(files):
    return sorted({*files, *(parent.as_posix() for path in files for parent in Path(path).parents)} - {"."})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(urlsplit(self.path).path)
        role = ROLES.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if path.startswith("/forbidden/"):
            self.reply({"error": "This token may not read."}, 403)
        elif path == "/api/whoami-v2":
            token = {"role": role, "fineGrained": {"scoped": FINE_SCOPES}}
            account = {"name": USER, "orgs": [], "auth": {"accessToken": token}}
            self.reply(account, 200 if role else 401)
        elif path == "/api/validate-yaml":
            self.reply({})
        elif role != "write" and (path == "/api/repos/create" or "/commit/" in path):
            self.reply({"error": "This token may not write."}, 403)
        elif path == "/api/repos/create":
            self.create(json.loads(self.body))
        elif api := re.fullmatch(r"/api/(models|datasets)/([^/]+/[^/]+)/?([^/]*)/?[^/]*/?(.*)", path):
            self.answer_api(api[2] if api[1] == "models" else f"datasets/{api[2]}", api[3], api[4])
        elif download := re.fullmatch(r"/(.+?)/resolve/[^/]+/(.+)", path):
            self.send_file(*download.groups())
        else:
            self.missing("RepoNotFound")

    do_HEAD = do_POST = do_GET

    def create(self, request):
        prefix = "datasets/" if request.get("type") == "dataset" else ""
        name = f"{prefix}{request.get('organization') or USER}/{request['name']}"
        is_private = request.get("private") or request.get("visibility") == "private"
        if is_private and name not in self.server.hub.repositories:
            self.server.hub.private.add(name)
        self.server.hub.repositories.setdefault(name, {})
        self.reply({"url": f"{self.server.endpoint}/{name}"})

    def answer_api(self, name, action, folder):
        files = self.server.hub.repositories.get(name)
        if files is None:
            self.missing("RepoNotFound")
        elif action == "preupload":
            # "regular" for every file spares the stand-in from speaking LFS.
            asked = json.loads(self.body)["files"]
            self.reply({"files": [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in asked]})
        elif action == "commit":
            for change in map(json.loads, self.body.splitlines()):
                if change["key"] == "file":
                    files[change["value"]["path"]] = base64.b64decode(change["value"]["content"])
                elif change["key"] == "deletedFile":
                    del files[change["value"]["path"]]
            commit = _commit(files)
            self.reply({"commitUrl": f"{self.server.endpoint}/{name}/commit/{commit}", "commitOid": commit})
        elif action == "tree":
            self.list_folder(files, folder)
        elif action == "paths-info":
            self.reply([_entry(path, files) for path in _paths(files) if path in unquote(self.body.decode())])
        else:
            siblings = [{"rfilename": path} for path in files]
            info = {"id": name.removeprefix("datasets/"), "sha": _commit(files), "siblings": siblings}
            self.reply({**info, "private": name in self.server.hub.private})

    def list_folder(self, files, folder):
        prefix = f"{folder}/" if folder else ""
        inside = [path for path in _paths(files) if path.startswith(prefix)]
        if folder and not inside:
            return self.missing("EntryNotFound")
        recursive = "recursive=true" in self.path.lower()
        self.reply([_entry(path, files) for path in inside if recursive or "/" not in path.removeprefix(prefix)])

    def send_file(self, name, path):
        files = self.server.hub.repositories.get(name)
        if files is None:
            return self.missing("RepoNotFound")
        headers = {"X-Repo-Commit": _commit(files)}
        if path not in files:
            return self.missing("EntryNotFound", headers)
        self.reply(files[path], headers={**headers, "ETag": f'"{_digest(files[path])}"'})

    def missing(self, code, headers=None):
        self.reply({"error": code}, 404, {"X-Error-Code": code, **(headers or {})})

    def reply(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
