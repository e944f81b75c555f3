"""A log's times as Unix times, whatever clock they were written by."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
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
_STEP = 900  # seconds; clocks change on a quarter of an hour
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
            return int(self._from_wall(np.array([time]))[0])
        self._saw_exact_time = True
        return time

    def in_bulk(self, texts: Sequence[str]) -> Ints:
        if not any(":" in text for text in texts):
            times = whole_numbers(texts)
            self._saw_exact_time |= bool(times.any())
            return times
        dates = [text if text[10::3] in ("T::", " ::") else "NaT" for text in texts]
        times = np.array(dates, "datetime64[s]").astype(np.int64)
        plain = (times > 0) & (times <= MAX_SECONDS)
        times[plain] = self._from_wall(times[plain])
        return times

    def later(self, times: Ints) -> Ints:
        """The second reading of each time in the hour that comes twice. The others stay."""
        if not (self._zone and self._last_wall_time):
            return times
        return times + _by_step(_repeat_after, self._zone, np.maximum(times, 0))

    def doubt(self, first: int, last: int) -> str:
        """What could be wrong with the times from `first` to `last`, for want of a zone."""
        if self._zone or not self._last_wall_time:
            return ""
        if self._saw_exact_time:
            return f"Only some of its times name a zone, so the others may be hours off. {ZONE_FIX}"
        doubt = summer_time_doubt(first, min(last, self._last_wall_time))
        return doubt and f"{doubt} {ZONE_FIX}"

    def _from_wall(self, times: Ints) -> Ints:
        self._last_wall_time = int(times.max(initial=self._last_wall_time))
        return times - _by_step(_offset, self._zone, times) if self._zone else times


def _by_step(function: Callable[[ZoneInfo, int], int], zone: ZoneInfo, times: Ints) -> Ints:
    steps, index = np.unique(times // _STEP, return_inverse=True)
    return np.array([function(zone, step * _STEP) for step in steps.tolist()], np.int64)[index]


@lru_cache(maxsize=4096)
def _offset(zone: ZoneInfo, wall_time: int) -> int:
    offset = zone.utcoffset(_UNIX_EPOCH + timedelta(seconds=wall_time))
    return int(offset.total_seconds()) if offset else 0


@lru_cache(maxsize=4096)
def _repeat_after(zone: ZoneInfo, time: int) -> int:
    return int(datetime.fromtimestamp(time, zone).replace(fold=1).timestamp()) - time
