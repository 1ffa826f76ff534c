"""Runs the samples' web apps."""

import http.client
import json
import re
import subprocess
from contextlib import closing, contextmanager
from functools import partial

from support.processes import TIMEOUT_SECONDS


@contextmanager
def serving(*command):
    """Starts an app on a free port of loopback, and gives a function that sends it a request."""
    command = (*command, "--urls", "http://127.0.0.1:0")
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            line = next(line for line in process.stdout if "Now listening on" in line)
            yield partial(_request, int(re.search(r"http://127\.0\.0\.1:(\d+)", line)[1]))
        finally:
            process.kill()


def _request(port, path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, TIMEOUT_SECONDS)) as connection:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, data, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, json.load(response)
