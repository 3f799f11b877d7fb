"""A web service that chooses a banner for each country, on any number of workers and machines.

    pip install "klbandits[redis]" fastapi uvicorn
    python examples/web_service.py --workers 4

The workers of one machine share the directory. Add `--server redis://HOST:6379/0` for several
machines. A click may reach any worker, and may come twice; no click by the deadline counts as 0.
"""

import argparse
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Query, Request, Response

import klbandits as kb
from klbandits.service import Decider, Outcome

BANNERS = ["red", "green", "blue"]
#: Each segment costs memory permanently, so a visitor must not be able to invent many.
Country = Annotated[str | None, Query(pattern="^[A-Z]{2}$")]


def print_outcome(outcome: Outcome) -> None:
    # One write for the line, so that the workers' lines do not mix.
    print(json.dumps(outcome._asdict()) + "\n", end="", flush=True)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Decider]]:
    with Decider(
        "banner",
        kb.IMED(BANNERS, min_share=0.02),
        silence=0.0,
        log=print_outcome,
        **json.loads(os.environ["BANNER_OPTIONS"]),
    ) as banner:
        yield {"banner": banner}


app = FastAPI(lifespan=lifespan)


# The handlers can be async because none of these calls waits for the network or the disk.
@app.post("/decide")
async def decide(request: Request, country: Country = None) -> dict[str, object]:
    return request.state.banner.decide(segment=country)._asdict()


@app.post("/click/{id}", status_code=204)
async def click(request: Request, id: str) -> None:
    request.state.banner.reward(id, 1.0)


@app.get("/results")
async def results(request: Request, country: Country = None) -> dict[str, object]:
    policy = request.state.banner.policy(country)
    rows = zip(policy.arms, policy.counts.tolist(), policy.means.tolist(), strict=True)
    return {arm: {"shown": n, "clicks": round(n * mean) if n else 0} for arm, n, mean in rows}


@app.get("/health")
async def health(request: Request, response: Response) -> dict[str, object]:
    """For an alert, not for a restart: a worker that cannot sync still serves."""
    status = request.state.banner.status()
    response.status_code = 503 if status["error"] else 200
    return {"worker": os.getpid(), **status}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--server", help="the URL of a Redis or Valkey server")
    parser.add_argument("--directory", default="banner-state", help="where to keep the data")
    parser.add_argument("--timeout", type=float, default=600, help="seconds to wait for a click")
    parser.add_argument("--interval", type=float, default=1, help="seconds between exchanges")
    options = vars(parser.parse_args())
    port, workers = options.pop("port"), options.pop("workers")
    os.environ["BANNER_OPTIONS"] = json.dumps(options)
    uvicorn.run(
        "web_service:app",
        app_dir=str(Path(__file__).parent),
        host="127.0.0.1",
        port=port,
        workers=workers,
        access_log=False,
        # On a busy machine a worker can take longer to start than uvicorn waits by default.
        timeout_worker_healthcheck=60,
    )


if __name__ == "__main__":
    main()
