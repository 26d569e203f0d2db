"""The HTTP routes that FIND3's scanners speak. The family name carries the token."""

import time
from functools import partial
from typing import Any

from flask import Blueprint, Flask, Response
from werkzeug.exceptions import NotFound

from radiosim.server.access import Access
from radiosim.server.intake import Intake, Post
from radiosim.server.scans import ESTIMATE, Scan, SurveyScan
from radiosim.server.store import Row, Store
from radiosim.server.web import checked, explain, reply
from radiosim.traces import parse_find3


def add_find3_routes(app: Flask, intake: Intake, store: Store, access: Access) -> None:
    routes = Blueprint("find3", __name__)
    routes.register_error_handler(Exception, _refusal)

    def read(data: Any) -> Scan:
        sent = parse_find3(data)
        access.check_family(sent.family)
        scan = {"device": sent.device, "time_s": sent.time_s, "rssi": sent.rssi_dbm}
        if sent.label:
            return checked(SurveyScan, scan | {"label": sent.label})
        return checked(Scan, scan)

    intake.add("/data", Post(read, lambda _: _success("inserted data"), _refusal))
    intake.add("/classify", Post(read, partial(_located, "classified data"), _refusal))

    @routes.get("/api/v1/location/<family>/<name:device>")
    def location(family: str, device: str) -> Response:
        access.check_family(family)
        if not (rows := store.history(device.strip().lower(), 1)):
            raise NotFound("no scan of that device is stored")
        return reply(_located("got location", rows[0], sensors=_sensors(rows[0], family)))

    @routes.get("/api/v1/data/<family>")
    def surveyed(family: str) -> Response:
        access.check_family(family)
        scans = [_sensors(row, family) for row in store.survey()]
        return reply(_success(f"got {len(scans)} scans", data=scans))

    @routes.get("/ping")
    def ping() -> Response:
        return Response("pong", mimetype="text/plain")

    @routes.get("/now")
    def now() -> Response:
        return Response(str(time.time_ns() // 10**6), mimetype="text/plain")

    app.register_blueprint(routes)


def _refusal(error: Exception) -> Response:
    status, message = explain(error)
    # The protocol refuses with status 200. Another site's page is no FIND3 client.
    return reply({"success": False, "message": message}, 403 if status == 403 else 200)


def _success(message: str, **rest: Any) -> Row:
    return {"success": True, "message": message, **rest}


def _located(message: str, found: Row, **rest: Any) -> Row:
    """A matcher gives one answer and no ranking, so the only guess has all the weight."""
    position = "?" if found["x"] is None else f"{found['x']:.1f}, {found['y']:.1f}"
    analysis = {
        "guesses": [{"location": found["label"] or position, "probability": 1.0}],
        "estimate": {name: found[name] for name in ESTIMATE},
    }
    return _success(message, analysis=analysis, **rest)


def _sensors(row: Row, family: str) -> Row:
    return {
        "t": round(row["time_s"] * 1000),
        "f": family.strip().lower(),
        "d": row["device"],
        "l": (row["surveyed"] or {}).get("label", ""),
        "s": {"wifi": {ap: _plain(dbm) for ap, dbm in row["rssi"].items() if dbm is not None}},
    }


def _plain(dbm: float) -> float:
    return int(dbm) if dbm.is_integer() else dbm
