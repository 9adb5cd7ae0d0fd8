"""As much of the Hub as the real client needs to push and download one model, on a loopback port."""

import base64
import json
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REPO = "tester/paraphraser"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.files, self.commits, self.created = {}, [], None
        self.branches = {}  # each one's files, beside those of main
        self.refusals = 0  # how many of the next commits to refuse

    @property
    def revision(self):
        return f"{len(self.commits):040x}"


def _commit_of(branch):
    return sha1(branch.encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            hub.created = json.loads(body)
            self.answer({"url": f"{hub.url}/{REPO}"})
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.answer(
                {"files": [{"path": file["path"], "uploadMode": "regular", "shouldIgnore": False} for file in files]}
            )
        elif "/commit/" in self.path and hub.refusals:
            hub.refusals -= 1
            self.answer({"error": "storage is full"}, 403)
        elif "/commit/" in self.path:
            header, *files = (json.loads(line)["value"] for line in body.splitlines())
            hub.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            hub.commits.append(header["summary"])
            self.answer({"commitUrl": f"{hub.url}/{REPO}/commit/{hub.revision}", "commitOid": hub.revision})
        else:
            self.answer({})

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        _, _, name = path.partition("/resolve/")[2].partition("/")
        branch = next((own for own in hub.branches if {own, _commit_of(own)} & set(path.split("/"))), None)
        files, commit = (hub.branches[branch], _commit_of(branch)) if branch else (hub.files, hub.revision)
        if name in files:
            self.answer(files[name], ETag=f'"{sha1(files[name]).hexdigest()}"', **{"X-Repo-Commit": commit})
        elif name or "/" in path.partition("/tree/")[2]:
            self.answer({}, 404, **{"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        elif "/tree/" in path:
            self.answer([{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()])
        else:
            self.answer({"id": REPO, "sha": commit, "siblings": [{"rfilename": name} for name in files]})

    do_HEAD = do_GET

    def answer(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
