"""Build a trace from a pandas DataFrame."""

import numpy as np
import pandas as pd

from schedbench.arrays import Ints
from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.traces.cleaning import clean
from schedbench.traces.clock import summer_time_doubt
from schedbench.traces.log import LIMITS, UNKNOWN, Log, check_job_count
from schedbench.traces.protocols import DEFAULT_PROTOCOL
from schedbench.traces.repeats import give_ids
from schedbench.traces.slips import limits_fit_minutes, misspelt
from schedbench.traces.trace import COLUMNS, Trace
from schedbench.traces.values import WHOLE_WIDTH

REQUIRED = ("submit", "run", "width")
_LABELS = ("user", "group", "executable", "queue")
_LOG_FIELDS = {"width": "allocated", "estimate": "requested_time", "recorded_wait": "wait"}


def trace_from_frame(
    frame: pd.DataFrame, *, procs: int, protocol: str = DEFAULT_PROTOCOL, name: str = "frame"
) -> Trace:
    """Make a trace of one job per row, cleaned as a file would be.

    The columns are named as a trace's are; `submit`, `run` and `width` are required. Times are
    seconds, datetimes or timedeltas. `user`, `group`, `executable` and `queue` may be text.
    """
    _check_shape(frame)
    ignored = [column for column in frame.columns if column not in COLUMNS]
    if found := misspelt(ignored, [column for column in COLUMNS if column not in frame.columns]):
        raise SchedbenchError(
            f"The frame has no column {found[1]!r}, but has {found[0]!r}. Rename it if it means "
            "that, or else drop it."
        )
    if ignored:
        listed = ", ".join(map(repr, ignored))
        note(f"Ignored these columns: {listed}. Only {', '.join(COLUMNS)} are read.")
    columns = {"job_id": np.arange(1, len(frame) + 1)}
    user_names = {}
    for column in filter(frame.columns.__contains__, COLUMNS):
        series, field = frame[column], _LOG_FIELDS.get(column, column)
        if column in _LABELS and not pd.api.types.is_numeric_dtype(series):
            codes, labels = pd.factorize(series.astype("string"), sort=True)
            columns[field] = np.where(codes < 0, UNKNOWN, codes + 1).astype(np.int64)
            if column == "user":
                user_names = dict(enumerate(labels, 1))
        else:
            columns[field] = _whole_numbers(series, LIMITS[field])
    columns["requested"] = columns["allocated"]
    # Rows that look alike stay: a column that is not read may tell them apart.
    counts = {"changed_id": n} if (n := give_ids(columns, int(columns["job_id"].max()))) else {}
    log = Log(name, columns, procs=procs, user_names=user_names, counts=counts)
    if limits_fit_minutes(log) and not pd.api.types.is_timedelta64_dtype(frame["estimate"]):
        raise SchedbenchError(
            "Many of the frame's jobs ran far longer than their estimate, which may be in minutes. "
            'Give its unit: pd.to_timedelta(frame["estimate"], unit="min"), or "s" for seconds.'
        )
    return clean(log, protocol)


def _check_shape(frame: pd.DataFrame) -> None:
    names = list(frame.columns)
    for column in COLUMNS:
        if (found := names.count(column)) > 1 or (column in REQUIRED and not found):
            raise SchedbenchError(
                f"The frame needs one column named {column!r}, but has {found}. "
                f"Rename its columns: {', '.join(REQUIRED)} are required."
            )
    if frame.empty:
        raise SchedbenchError("The frame has no jobs. Give it one row for each.")
    check_job_count("The frame", len(frame))


def _check_zone(times: pd.DatetimeIndex) -> None:
    if times.tz is None and len(times):
        first, last = (int(time.timestamp()) for time in (times.min(), times.max()))
        if doubt := summer_time_doubt(first, last):
            raise SchedbenchError(
                f"The frame's submit: {doubt} Name the zone first, as with "
                'frame["submit"].dt.tz_localize("Europe/Berlin").'
            )


def _whole_numbers(series: "pd.Series[float]", limit: int) -> Ints:
    if pd.api.types.is_datetime64_any_dtype(series):
        if series.name != "submit":
            raise SchedbenchError(f"The frame's {series.name} holds dates. Only submit may.")
        _check_zone(pd.DatetimeIndex(series).dropna())
        series = series - series.min()
    if pd.api.types.is_timedelta64_dtype(series):
        series = pd.to_timedelta(series).dt.total_seconds()
    values = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
    missing = series.isna().to_numpy() | ((values > limit) & (series.name == "estimate"))
    good = missing | (np.abs(values) <= limit)
    must = f"must be a number within the limit of {limit:,}. Convert the column first"
    if good.all() and series.name == "width":
        good, must = missing | (values % 1 == 0), WHOLE_WIDTH
    if not good.all():
        row = int(good.argmin())
        raise SchedbenchError(
            f"The frame, row {series.index[row]}: {series.name} is {str(series.iloc[row])!r}, but "
            f"{must}."
        )
    return np.where(missing, UNKNOWN, np.floor(values + 0.5)).astype(np.int64)
