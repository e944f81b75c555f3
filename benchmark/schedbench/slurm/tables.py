"""The tables that Slurm's commands print with -P."""

from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import Entry, Row, value_in
from schedbench.traces.tables import read_table
from schedbench.traces.text import excerpt, line_error

# The titles that sacctmgr prints are short for the names that it takes.
SHORT_FOR = {
    "maxjobspu": "MaxJobsPerUser", "maxtrespu": "MaxTRESPerUser", "maxjobspa": "MaxJobsPerAccount",
    "maxtrespa": "MaxTRESPerAccount", "maxtresrunminspu": "MaxTRESRunMinsPerUser",
    "maxtresrunminspa": "MaxTRESRunMinsPerAccount", "share": "Fairshare", "parname": "ParentName",
    "minpriothres": "MinPrioThreshold", "usagethres": "UsageThreshold",
    "defqos": "DefaultQOS", "maxwall": "MaxWallDurationPerJob", "maxtres": "MaxTRESPerJob",
    "maxtresmins": "MaxTRESMinsPerJob", "mintres": "MinTRESPerJob", "feature": "Features",
}  # fmt: skip
_KEYS = {name.lower(): short for short, name in SHORT_FOR.items()}
_KEYS["minpriothresh"] = "minpriothres"


def key_of(name: str) -> str:
    """One spelling of the several that Slurm has for a setting."""
    name = name.lower().replace(" ", "")
    return _KEYS.get(name, name)


def rows_in(path: Path, needed: tuple[str, ...], cluster: str) -> list[Row]:
    """This cluster's rows of a table that has the `needed` titles."""
    table = read_table(path, {title.lower() for title in needed}, plain="|")
    if not (first := table.line):
        raise SchedbenchError(f"{path} is empty. Export it again, or remove it.")
    titles, rows = [title.strip(' "') for title in table.titles], []
    keys = [key_of(title) for title in titles]
    if missing := [title for title in needed if key_of(title) not in keys]:
        fix = "Add it, or make the file with `schedbench export-site`."
        raise line_error(path, first, f"there is no column {missing[0]}. {fix}")
    for number, cells in table.rows:
        found = [cell.strip().strip('"').strip() for cell in cells]
        if "reason" in keys and (spare := len(found) - len(keys)) > 0:  # It may hold a |.
            del found[keys.index("reason") : keys.index("reason") + spare]
        if table.delimiter == "\t":  # An editor takes empty cells at the end for stray space.
            found += [""] * (len(keys) - len(found))
        if problem := table.misfit(found):
            raise line_error(path, number, f"{problem} Export it again.")
        entries = (Entry(path, number, *pair) for pair in zip(titles, found, strict=False))
        rows.append(dict(zip(keys, entries, strict=True)))
    if not rows and "TimeStart" not in needed:
        raise line_error(path, first, "no row follows this header. Export it again, or remove it.")
    clusters = {value_in(row, "cluster", str.lower, "") for row in rows} - {""}
    if len(clusters) < 2:
        return rows
    if cluster not in clusters and (not cluster or "TimeStart" not in needed):
        raise several_clusters(path, sorted(clusters))
    return [row for row in rows if value_in(row, "cluster", str.lower, cluster) == cluster]


def several_clusters(path: Path, names: list[str]) -> SchedbenchError:
    return SchedbenchError(
        f"{path} has rows of the clusters {', '.join(map(excerpt, names))}. Name one as "
        "ClusterName in slurm.conf."
    )
