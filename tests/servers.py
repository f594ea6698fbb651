"""Servers on loopback, for the real adb, Appium and browser clients to talk to."""

import json
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import appium.webdriver
from appium.options.common import AppiumOptions


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def http(answer, content_type):
    """`answer` takes a request's method, path and body, and returns the status and the text."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, text = answer(self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    return serving(Handler)


class RefusedError(Exception):
    pass


@contextmanager
def appium_session(capabilities, command):
    """`command` takes the method, the path after the session's, and the parameters, and returns the value."""

    def answer(method, path, body):
        if path == "/session":
            return 200, json.dumps({"value": {"sessionId": "1", "capabilities": capabilities}})
        try:
            return 200, json.dumps({"value": command(method, path.split("/", 3)[3], json.loads(body or "{}"))})
        except RefusedError as error:
            return 500, json.dumps({"value": {"error": "unknown error", "message": str(error)}})

    with http(answer, "application/json") as port:
        yield appium.webdriver.Remote(f"http://127.0.0.1:{port}", options=AppiumOptions())
