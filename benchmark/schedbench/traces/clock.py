"""A log's times as Unix times, whatever clock they were written by."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.traces.log import MAX_SECONDS, UNKNOWN
from schedbench.traces.values import unknown, whole_numbers, within

SERIALS = (25_569, 73_050)  # a spreadsheet's numbers for 1970 and 2100
SERIAL_FIX = "Export the log again, or format the column as yyyy-mm-dd hh:mm:ss"
ZONE_FIX = "Give --timezone, such as Europe/Berlin, or UTC."

_UNIX_EPOCH = datetime(1970, 1, 1)
_HOUR = 3600
_SECONDS = re.compile(r"\+?[0-9]+(?:\.[0-9]*)?(?:[eE]\+?[0-9]+)?")
_SERIAL = re.compile(r"[0-9]{5}[.,][0-9]*[1-9][0-9]*")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]{1,6})?E\+[0-9]+")
# One zone for each of the calendars by which most clocks change.
_CHANGING = (
    "Europe/Berlin", "America/New_York", "Australia/Sydney",
    "Pacific/Auckland", "America/Santiago", "Asia/Jerusalem",
)  # fmt: skip


def zone_named(name: str, where: str = "--timezone") -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise SchedbenchError(
            f"{where} is {name!r}, which is no known time zone. Write it as Europe/Berlin or UTC."
        ) from None


def summer_time_doubt(first: int, last: int) -> str:
    """A sentence, if some wall clocks changed between these two readings of them."""
    zones = [ZoneInfo(name) for name in _CHANGING]
    # Those of one calendar change at different hours: London at 1:00, and Helsinki at 4:00.
    for hour in range((first // _HOUR - 1) * _HOUR, last + _HOUR + 1, _HOUR):
        if any(_offset(zone, hour) != _offset(zone, hour + _HOUR) for zone in zones):
            return (
                f"Its times name no time zone, and on {_UNIX_EPOCH + timedelta(seconds=hour):%F} "
                "summer time began or ended in some places, so they may be an hour off."
            )
    return ""


class Clock:
    """A time that names no zone is on the wall clock of `zone`, or else is taken as UTC."""

    def __init__(self, zone: str | None) -> None:
        self._zone = zone_named(zone) if zone else None
        self._saw_exact_time, self._last_wall_time = False, 0

    def __call__(self, text: str) -> int:
        if _SERIAL.fullmatch(text) or _ROUNDED.fullmatch(text):
            kind = "a date serial" if _SERIAL.fullmatch(text) else "rounded"
            raise ValueError(f"that is {kind}, as a spreadsheet saves it. {SERIAL_FIX}")
        try:
            moment = datetime.fromisoformat(text.replace(" UTC", "Z")) if ":" in text else None
        except ValueError:
            moment = None
        if not (moment or _SECONDS.fullmatch(text)):
            return unknown(text, "a time such as 2025-03-01T08:00:00, or seconds since 1970")
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else float(text)
        if not (time := within(seconds, unit="seconds since 1970")):
            return UNKNOWN
        if moment and not moment.tzinfo:
            self._last_wall_time = max(time, self._last_wall_time)
            return time - _offset(self._zone, time) if self._zone else time
        self._saw_exact_time = True
        return time

    def in_bulk(self, texts: Sequence[str]) -> Ints:
        if ":" not in "".join(texts):
            times = whole_numbers(texts)
            self._saw_exact_time |= bool(times.any())
            return times
        dates = [text if text[10::3] in ("T::", " ::") else "NaT" for text in texts]
        times = np.array(dates, "datetime64[s]").astype(np.int64)
        plain = (times > 0) & (times <= MAX_SECONDS)
        self._last_wall_time = int(times[plain].max(initial=self._last_wall_time))
        if self._zone:
            times[plain] = _unix_times(times[plain].astype("datetime64[s]"), self._zone, True)
        return times

    def later(self, times: Ints) -> Ints:
        """The second reading of each time in the hour that comes twice. The others stay."""
        if not (self._zone and self._last_wall_time):
            return times
        import pandas as pd

        moments = pd.DatetimeIndex(times.clip(0).astype("datetime64[s]"), tz=UTC)
        wall = moments.tz_convert(self._zone).tz_localize(None)
        return np.where(times > 0, _unix_times(wall, self._zone, False), times)

    @property
    def assumed_utc(self) -> bool:
        return not self._zone and self._last_wall_time > 0

    def doubt(self, first: int, last: int) -> str:
        """What could be wrong with the times from `first` to `last`, for want of a zone."""
        if not self.assumed_utc:
            return ""
        if self._saw_exact_time:
            return f"Only some of its times name a zone, so the others may be hours off. {ZONE_FIX}"
        doubt = summer_time_doubt(first, min(last, self._last_wall_time))
        return doubt and f"{doubt} {ZONE_FIX}"


def _unix_times(wall: Any, zone: ZoneInfo, first: bool) -> Ints:
    """Wall-clock times as Unix times. In the hour that comes twice, `first` picks which."""
    import pandas as pd

    which, skipped = np.full(len(wall), first), timedelta(hours=1)
    return pd.DatetimeIndex(wall).tz_localize(zone, which, skipped).as_unit("s").to_numpy("int64")


def _offset(zone: ZoneInfo, wall_time: int) -> int:
    offset = zone.utcoffset(_UNIX_EPOCH + timedelta(seconds=wall_time))
    return int(offset.total_seconds()) if offset else 0
