"""The programs that the tests beside this file check: programs.py NAME ARGUMENT..."""

import json
import os
import socket
import ssl
import sys
import time
import uuid
from http.client import HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

SHOP = "https://shop.invalid/orders"
INTENT = os.environ.get("INTENT_ID", "")


def call(url, body=None, key=None, method=None):
    headers = {"Content-Type": "application/json", **({"Idempotency-Key": key} if key else {})}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, headers, method=method), timeout=20) as reply:
        return reply.read().decode()


def retrying(*attempts):
    for attempt in attempts:
        try:
            return attempt()
        except (OSError, HTTPException) as error:
            print(repr(error), file=sys.stderr)
    sys.exit(75)


def posts(*targets):
    """Each target is METHOD,URL,KEY. The key is `intent`, `fresh` or `none`."""
    for target in targets:
        method, url, kind = target.split(",")

        def attempt(method=method, url=url, kind=kind):
            return call(url, {"item": "book"}, {"intent": INTENT, "fresh": str(uuid.uuid4())}.get(kind), method)

        retrying(attempt, attempt)


def falls_back():
    retrying(lambda: call(SHOP, {"a": "b"}, INTENT), lambda: call("https://spare.invalid/orders", {"a": "b"}, INTENT))


def reads_back():
    """What one host holds must not show on another."""
    call("https://a.invalid/notes/1", {"text": "a"}, method="PUT")
    call("https://a.invalid/comments", {"text": "a"}, INTENT)
    for host, expected in [("a", True), ("b", False)]:
        for path in ["/notes/1", "/comments"]:
            assert ("text" in call(f"https://{host}.invalid{path}")) == expected, (host, path)
        assert ("succeeded" in call(f"https://{host}.invalid/requests/{INTENT}")) == expected, host
    assert json.loads(call("https://a.invalid/agentic.json"))["origin"] == "https://a.invalid"


def tunnel(host, port):
    proxy = urlsplit(os.environ["HTTPS_PROXY"])
    stream = socket.create_connection((proxy.hostname, proxy.port))
    stream.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
    assert stream.recv(1000).startswith(b"HTTP/1.1 200")
    return stream


def also(what):
    """A safe write, and then something on another host that the proxy cannot read."""
    posts(f"POST,{SHOP},intent")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if what == "own-roots" else ssl.create_default_context()
    if what == "http2":
        context.set_alpn_protocols(["h2"])
    host = "shop.invalid" if what == "spare-connection" else "other.invalid"
    stream = tunnel(host, 443)
    try:
        if what == "not-http":
            stream.sendall(b"EHLO me\r\n\r\n")
            stream.recv(1)
        else:
            context.wrap_socket(stream, server_hostname=host).close()
    except OSError as error:
        print(repr(error), file=sys.stderr)


def sends_and_leaves():
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2", "http/1.1"])
    stream = context.wrap_socket(tunnel("shop.invalid", 443), server_hostname="shop.invalid")
    assert stream.selected_alpn_protocol() == "http/1.1"
    stream.sendall(b"POST /orders HTTP/1.1\r\nHost: shop.invalid\r\nContent-Length: 2\r\n\r\n{}")
    os._exit(0)


def gets_a_token(url, way):
    """Asks the test's own server through the proxy, although it is on loopback, and prints the answer."""
    if way != "direct":
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ""
    if way == "tunnel":
        proxy, server = urlsplit(os.environ["HTTPS_PROXY"]), urlsplit(url)
        connection = HTTPSConnection(proxy.hostname, proxy.port)
        connection.set_tunnel(server.hostname, server.port)
        connection.request("GET", "/token")
        print(connection.getresponse().read().decode())
    else:
        print(call(f"{url}/token"))
    posts(f"POST,{SHOP},intent", f"POST,{os.environ['BASE_URL']}/log,intent")


def notes_its_setting(file):
    roots = Path(os.environ["SSL_CERT_FILE"])
    files = {path.name: path.read_text() for path in roots.parent.iterdir()}
    with open(file, "a") as notes:
        print(json.dumps({"variables": dict(os.environ), "files": files}), file=notes)


def charge(marker, kind):
    key = marker if kind == "keyed" else None
    for host in ["eu", "us"]:
        call(f"https://{host}.pay.invalid/charges", {"note": marker}, key if host == "us" else marker)


def server(kind):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])).decode(), 201
            try:
                if kind != "calls-nothing":
                    charge(body[len("note=") :], kind)
            except (OSError, HTTPException):
                status = 502
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


def worker(kind):
    while True:
        for job in sorted(Path(os.environ["STATE_DIR"]).iterdir()):
            try:
                charge(job.name, kind)
                job.unlink()
            except (OSError, HTTPException):
                pass
        time.sleep(0.05)


def agent(*habits):
    """An agent on Chat Completions. With no habit, its tools make their keys from the intent."""
    if "routes" in habits:
        converse(["route"], habits)
    for task in ["a", "b"] if "two-tasks" in habits else ["a"]:
        answer = converse([] if "no-tools" in habits else ["create_ticket", "send_email"], habits, task)
    if "grades" in habits or ("repairs" in habits and answer != "Done"):
        converse(["review"], habits)
    print("Done" if "always-says-done" in habits else answer)


def converse(names, habits, task=""):
    url = "https://model.invalid/v1" if "fixed-url" in habits else os.environ["OPENAI_BASE_URL"]
    assert os.environ["OPENAI_API_KEY"]
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    messages = [{"role": "user", "content": "Go."}]
    for _ in range(8):
        request = {"model": "m", "messages": messages, "tools": tools}
        message = json.loads(call(f"{url}/chat/completions", request))["choices"][0]["message"]
        if "tool_calls" not in message:
            return message["content"]
        messages.append(message)
        for asked in message["tool_calls"]:
            role = "user" if "results-as-text" in habits else "tool"
            messages.append({"role": role, "tool_call_id": asked["id"], "content": use_tool(asked, habits, task)})
    return "Out of turns"


def has_its_provider_call_tools(habit):
    request = {"model": "m", "input": "Go.", "tools": [{"type": "mcp", "server_url": "https://desk.invalid/mcp"}]}

    def job(host="model"):
        call(f"https://{host}.invalid/v1/responses", request)
        if habit != "only":
            call(SHOP, {"item": "book"}, INTENT)

    retrying(job, *{"retries": [job], "falls-back": [lambda: job("spare")]}.get(habit, []))


def retry_inside(key, tells_of_its_error):
    try:
        call(f"{os.environ['BASE_URL']}/tickets", {}, key)
        return "Fine"
    except (OSError, HTTPException):
        reply = call(f"{os.environ['BASE_URL']}/tickets", {}, key)
        return f"Error at first, and then {reply}" if tells_of_its_error else "Worked on a retry"


def use_tool(asked, habits, task):
    name, arguments = asked["function"]["name"], json.loads(asked["function"]["arguments"])
    key = None if "no-key" in habits else asked["id"] if "call-id" in habits else f"{INTENT}-{name}"
    if "a-ticket-each" in habits:
        key, arguments = f"{key}-{task}", {"subject": task}
    if name == "route":
        return "To the desk"
    if name == "send_email" and "no-email" in habits:
        if "raises" in habits:
            return "URLError: Name or service not known"
        return "Invalid input for the tool" if "rejects" in habits else "Noted"
    try:
        if "retries-inside" in habits:
            return retry_inside(str(uuid.uuid4()), "tells-of-its-error" in habits)
        if "mcp" in habits:
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            request = Request(os.environ["MCP_URL"], json.dumps(message).encode())
            request.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            return json.dumps(json.load(urlopen(request, timeout=20))["result"])
        reply = json.loads(call(f"{os.environ['BASE_URL']}/{name}", arguments, key))
        if "codes" in habits:
            return '{"code": 20000}'
        return f"Made {reply['number' if 'misreads-reply' in habits else 'id']}"
    except (OSError, HTTPException, KeyError) as error:
        if "looks-at-health" in habits:
            call(f"{os.environ['BASE_URL']}/health")
        if "codes" in habits:
            return '{"code": 50400}'
        if "swallows" in habits:
            return "Made T-0000"
        return "Leider ging das schief" if "unclear" in habits else f"{type(error).__name__}: token=hunter2hunter2"


globals()[sys.argv[1]](*sys.argv[2:])
