"""Phone profiles: how a device's receiver differs from the plan's plain one."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from radiosim.common.errors import choices
from radiosim.common.schema import AnyCase, Number, Schema, Text, Whole
from radiosim.engine.clock import Period, Seconds

PIVOT_DBM = -60.0  # the level that `slope` leaves as it is

# docs/phones.md gives the source of each value.
_HANDHELD = {"gain_spread_db": 4.0, "body_loss_db": 5.0, "jitter_s": 0.1, "missed": 0.04}
PROFILES: dict[str, dict[str, Any]] = {
    "plain": {},
    "handheld": _HANDHELD,
    "laptop": {"gain_spread_db": 4.0, "jitter_s": 0.1, "missed": 0.04, "cache_s": 30.0},
    "android": _HANDHELD | {"throttle": {"scans": 4, "per_s": 120.0}},
}


class Throttle(Schema):
    """At most `scans` fresh scans in any `per_s`. A refused one repeats the results before it."""

    scans: Annotated[Whole, Field(ge=1, le=1_000_000)]
    per_s: Period


class Phone(Schema):
    """The profile named by `like`, with any other keys in place of its own."""

    like: Annotated[Text, AnyCase] = "plain"
    gain_db: Annotated[Number, Field(ge=-60, le=60)] = 0.0
    gain_spread_db: Annotated[Number, Field(ge=0, le=30)] = 0.0
    slope: Annotated[Number, Field(ge=0.1, le=3)] = 1.0
    sensitivity_dbm: Annotated[Number, Field(ge=-150, le=0)] | None = None
    body_loss_db: Annotated[Number, Field(ge=0, le=60)] = 0.0
    jitter_s: Seconds = 0.0
    missed: Annotated[Number, Field(ge=0, le=1)] = 0.0
    cache_s: Seconds = 0.0
    throttle: Throttle | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_its_profile(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        like = str(keys.get("like", "plain")).strip().lower()
        if like not in PROFILES:
            raise ValueError(f"unknown phone {keys['like']!r}; {choices(like, PROFILES)}")
        return PROFILES[like] | keys


def _by_name(value: Any) -> Any:
    return {"like": value} if isinstance(value, str) else value


AnyPhone = Annotated[Phone, BeforeValidator(_by_name, json_schema_input_type=Phone | str)]
