"""The baseline for saving: a FastAPI route that commits one row through SQLAlchemy, as durably.

The other routes only let the same simulated workers run. `benchmarks.serving` starts it.
"""

import os
import sys
import threading
from contextlib import nullcontext

import uvicorn
from fastapi import FastAPI, Response
from sqlalchemy import JSON, Column, Integer, MetaData, Table, create_engine, insert

rows = Table("bare", MetaData(), Column("id", Integer, primary_key=True), Column("body", JSON))


def create_app():
    app, engine = FastAPI(), create_engine(os.environ["BARE_URL"], pool_size=12)
    turn = threading.Lock() if engine.dialect.name == "sqlite" else nullcontext()

    @app.put("/rows/{number}", status_code=204)
    def save(number: int, body: dict):
        with turn, engine.begin() as connection:
            connection.execute(insert(rows), {"body": body})

    @app.get("/join/{token}")
    async def join(token: str, response: Response):
        response.set_cookie("worker", token)

    @app.post("/api/assignments")
    async def claim():
        return {"url": "", "frames": [{"url": f"/rows/{number}"} for number in range(2000)]}

    @app.post("/finish")
    async def finish():
        return None

    return app


if __name__ == "__main__":
    os.environ["BARE_URL"], processes, _, port = sys.argv[1:]
    rows.create(create_engine(os.environ["BARE_URL"]), checkfirst=True)
    factory = "benchmarks.bare_route:create_app"
    uvicorn.run(factory, factory=True, port=int(port), workers=int(processes), log_level="warning")
