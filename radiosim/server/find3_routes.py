"""The HTTP routes that FIND3's scanners speak. The family name carries the token."""

import time
from typing import Any

from flask import Blueprint, Flask, Response
from werkzeug.exceptions import NotFound

from radiosim.server.access import Access
from radiosim.server.positioning import Positioning
from radiosim.server.scans import ESTIMATE, SurveyScan
from radiosim.server.store import Row
from radiosim.server.web import body, explain, reply
from radiosim.traces import parse_find3


def add_find3_routes(app: Flask, positioning: Positioning, access: Access) -> None:
    routes = Blueprint("find3", __name__)

    def record() -> Row:
        sent = parse_find3(body())
        access.check_family(sent.family)
        scan = {"device": sent.device, "time_s": sent.time_s, "rssi": sent.rssi_dbm}
        if sent.label:
            return positioning.record(scan | {"label": sent.label}, SurveyScan)
        return positioning.record(scan)

    @routes.post("/data")
    def data() -> Response:
        record()
        return _success("inserted data")

    @routes.post("/classify")
    def classify() -> Response:
        return _success("classified data", analysis=_analysis(record()))

    @routes.get("/api/v1/location/<family>/<name:device>")
    def location(family: str, device: str) -> Response:
        access.check_family(family)
        if not (rows := positioning.store.history(device.strip().lower(), 1)):
            raise NotFound("no scan of that device is stored")
        last = rows[0]
        return _success("got location", sensors=_sensors(last, family), analysis=_analysis(last))

    @routes.get("/api/v1/data/<family>")
    def surveyed(family: str) -> Response:
        access.check_family(family)
        scans = [_sensors(row, family) for row in positioning.store.survey()]
        return _success(f"got {len(scans)} scans", data=scans)

    @routes.get("/ping")
    def ping() -> Response:
        return Response("pong", mimetype="text/plain")

    @routes.get("/now")
    def now() -> Response:
        return Response(str(time.time_ns() // 10**6), mimetype="text/plain")

    @routes.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        status, message = explain(error)
        # The protocol refuses with status 200. Another site's page is no FIND3 client.
        return reply({"success": False, "message": message}, 403 if status == 403 else 200)

    app.register_blueprint(routes)


def _success(message: str, **rest: Any) -> Response:
    return reply({"success": True, "message": message, **rest})


def _analysis(found: Row) -> Row:
    """A matcher gives one answer and no ranking, so the only guess has all the weight."""
    position = "?" if found["x"] is None else f"{found['x']:.1f}, {found['y']:.1f}"
    return {
        "guesses": [{"location": found["label"] or position, "probability": 1.0}],
        "estimate": {name: found[name] for name in ESTIMATE},
    }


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
