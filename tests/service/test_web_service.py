"""The example service on two workers, under load, through an outage and a restart."""

import contextlib
import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from support.servers import free_port, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "web_service.py"


@contextlib.contextmanager
def service(server, folder, workers):
    port = free_port()
    words = ["--port", port, "--workers", workers, "--server", server.url]
    command = [sys.executable, EXAMPLE, *map(str, words), "--timeout", "5", "--interval", "0.1"]
    # A new connection for each request, so that any worker may get it.
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}",
        headers={"Connection": "close"},
        timeout=60,
        trust_env=False,
    )
    with (
        (folder / "outcomes.jsonl").open("a") as log,
        subprocess.Popen(command, cwd=folder, stdout=log) as process,
        client,
    ):
        try:
            wait_for_health(client, workers, lambda status: True)
            yield client
        finally:
            process.terminate()


def wait_for_health(client, workers, condition):
    agreeing = set()

    def all_agree():
        with contextlib.suppress(httpx.TransportError):
            status = client.get("/health").json()
            if condition(status):
                agreeing.add(status["worker"])
        return len(agreeing) == workers

    wait_until(all_agree, f"{workers} workers are as expected")


def serve(client, visitors):
    def visit(number):
        decision = client.post("/decide", params={"country": "FR"}).json()
        clicks = number % 3 if decision["arm"] == "green" else 0
        for _ in range(clicks):
            client.post(f"/click/{decision['id']}").raise_for_status()
        return decision["id"], (decision["arm"], int(clicks > 0))

    with ThreadPoolExecutor(8) as pool:
        return dict(pool.map(visit, range(visitors)))


def test_the_service_counts_and_logs_every_visit_once(server, tmp_path):
    with service(server, tmp_path, workers=2) as client:
        visits = serve(client, 120)
        assert client.post("/click/%00'%20nonsense").status_code == 204
        assert client.post("/decide", params={"country": "Atlantis"}).status_code == 422
        server.kill()
        visits |= serve(client, 60)
        wait_until(lambda: client.get("/health").status_code == 503, "the outage shows")
    server.start()
    with service(server, tmp_path, workers=1) as client:
        wait_for_health(client, 1, lambda status: (status["made"], status["open"]) == (180, 0))
        assert client.get("/health").status_code == 200
        results = client.get("/results", params={"country": "FR"}).json()
    seen = Counter(visits.values())
    assert seen["green", 1] > 0
    assert results == {
        arm: {"shown": seen[arm, 0] + seen[arm, 1], "clicks": seen[arm, 1]} for arm in results
    }
    logged = map(json.loads, (tmp_path / "outcomes.jsonl").read_text().splitlines())
    assert sorted((o["id"], (o["arm"], o["reward"])) for o in logged) == sorted(visits.items())
