"""Commands that listen, started as a user starts them."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit


@contextmanager
def listening(*arguments, **popen):
    """The address that it prints. Ctrl+C must then end it quietly."""
    command = [sys.executable, "-m", "d2faster", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen) as process:
        try:
            url = next((found[0] for line in process.stdout if (found := re.search(r"http://\S+", line))), None)
            assert url, process.stderr.read()
            yield url
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=20)[1], process.returncode) == ("", 0)
        finally:
            process.kill()


def request(url, body=None, **headers):
    """The status and the answer. A dictionary is posted as JSON."""
    address = urlsplit(url)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): value for name, value in headers.items()}
    connection = HTTPConnection(address.netloc, timeout=30)
    try:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", address.path, data, headers)
        response = connection.getresponse()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.load(response) if is_json else response.read()
    finally:
        connection.close()
