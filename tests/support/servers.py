"""Processes and servers that a test starts for itself, on loopback."""

import os
import socket
import subprocess
import sys
import time

import redis

from support.tools import redis_server


def python(code, *words):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)


class RedisServer:
    """Keeps its data over a restart only as of the last `client.save()`."""

    def __init__(self, folder):
        self._program = redis_server()
        self._folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        words = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            [self._program, *words], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        wait_until(self._answers, "the server answers")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, "the server has ended"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
