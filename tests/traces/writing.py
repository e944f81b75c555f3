"""Made-up jobs as each accounting system would write them."""

import io
import json
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pandas as pd

ZONE = "Asia/Kolkata"
MAP = "job_id=no,submit=queued,wait=waited,run=ran:ms,width=cores,estimate=asked:min,user=owner"


class Job(NamedTuple):
    id: int
    submit: int
    wait: int
    run: int
    width: int
    minutes: int
    user: str
    name: str

    @property
    def times(self):
        return self.submit, self.submit + self.wait, self.submit + self.wait + self.run


def wall(time):
    return f"{datetime.fromtimestamp(time, ZoneInfo(ZONE)):%Y-%m-%dT%H:%M:%S}"


def hms(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def sacct_rows(jobs):
    header = "Constraints JobID JobName Submit User Start End Timelimit AllocTRES State SubmitLine"
    rows = [
        [
            *(job.name, str(job.id), job.name, wall(job.submit), job.user),
            *map(wall, job.times[1:]),
            *(hms(60 * job.minutes), f"billing=1,cpu={job.width},node=1", "CANCELLED by 7"),
            f"sbatch -J {job.name}",
        ]
        for job in jobs
    ]
    return [header.split(), *rows]


def sacct(delimiter):
    return lambda jobs: "\n".join(map(delimiter.join, sacct_rows(jobs)))


def sacct_saved_by_a_spreadsheet(jobs):
    header, *rows = sacct_rows(jobs)
    return pd.DataFrame(rows, columns=header).to_csv()


def fixed_width(jobs):
    header, *rows = sacct_rows(jobs)
    rows = [header, ["-" * 30] * len(header), *rows]
    return b"\n".join(b"".join(cell.encode().rjust(30) + b" " for cell in row) for row in rows)


def xdmod(qos, lists):
    def row(job):
        submit, start, end = map(wall, job.times)
        return (
            f"{job.id}|{job.id}|c|p|{qos}a|g|5|{job.user}|6|{submit}|{submit}|{start}|{end}|"
            f"{hms(job.run)}|0:0|FAILED|1|{job.width}|1|8G|{lists}"
            f"{hms(60 * job.minutes)}|n1|{job.name}"
        )

    return lambda jobs: "\n".join(map(row, jobs))


def sacct_json(early):
    def entry(job):
        submit, start, end = job.times
        limit = {"set": True, "infinite": False, "number": job.minutes}
        time = {"submission": submit, "eligible": submit, "end": end, "elapsed": job.run}
        time |= (
            {"start": submit, "limit": job.minutes} if early else {"start": start, "limit": limit}
        )
        tres = [{"type": "mem", "count": 99}, {"type": "cpu", "count": job.width}]
        state = {"current": "COMPLETED" if early else ["COMPLETED"]}
        facts = {"job_id": job.id, "name": job.name, "user": job.user, "state": state}
        return facts | {"time": time, "tres": {"allocated": tres}}

    return lambda jobs: json.dumps({"meta": {}, "jobs": [*map(entry, jobs)], "errors": []})


def jobcomp(jobs):
    return "".join(
        f"JobId={job.id} UserId={job.user}(6) GroupId=g(5) Name={job.name} JobId=0 "
        f"JobState=COMPLETED Partition=p TimeLimit={job.minutes} StartTime={wall(job.times[1])} "
        f"EndTime={wall(job.times[2])} NodeCnt=1 ProcCnt={job.width} "
        f"SubmitTime={wall(job.submit)} ExitCode=0:0 \n"
        for job in jobs
    )


def pbs(size):
    return lambda jobs: "".join(
        f"02/03/2025 09:00:00;Q;{job.id}.head;queue=p\n"
        f"02/03/2025 09:00:00;E;{job.id}.head;user={job.user} jobname='{job.name}' queue=p "
        f"ctime={job.submit} start={job.times[1]} {size(job.width)} "
        f"Resource_List.walltime={hms(60 * job.minutes)} end={job.times[2]} Exit_status=0 "
        f"resources_used.walltime={hms(job.run)}\n"
        for job in jobs
    )


def batsim(jobs):
    entries = [
        {"id": j.id, "subtime": j.submit, "res": j.width, "walltime": 60 * j.minutes}
        | {"profile": f"p{j.run}"}
        for j in jobs
    ]
    profiles = {f"p{job.run}": {"type": "delay", "delay": job.run} for job in jobs}
    return json.dumps({"jobs": entries, "nb_res": 99, "profiles": profiles})


def swf(jobs):
    return "\n".join(
        f"{j.id} {j.submit} {j.wait} {j.run} {j.width} -1 -1 -1 {60 * j.minutes}" + " -1" * 9
        for j in jobs
    )


def csv(delimiter):
    def write(jobs):
        rows = [(j.id, wall(j.submit), j.wait, 1000 * j.run, *j[4:]) for j in jobs]
        titles = ["no", "Queued", "waited", "ran", "cores", "asked", "owner", "remark"]
        return "Our jobs\n" + pd.DataFrame(rows, columns=titles).to_csv(sep=delimiter, index=False)

    return write


def parquet(jobs):
    rows = [
        {"job_id": j.id, "run": timedelta(seconds=j.run), "width": float(j.width), "user": j.user}
        | {"estimate": 60 * j.minutes, "name": j.name, "watts": [1, 2]}
        | {"submit": pd.Timestamp(j.submit, unit="s", tz="UTC")}
        | {"start": pd.Timestamp(wall(j.times[1]))}
        for j in jobs
    ]
    pd.DataFrame(rows).to_parquet(file := io.BytesIO())
    return file.getvalue()


WRITERS = {
    **{f"sacct{d!r}": sacct(d) for d in ("|", ",", ";", "\t", "^|^", "::")},
    "sacct-resaved": sacct_saved_by_a_spreadsheet,
    "sacct-fixed-width": fixed_width,
    "xdmod": xdmod("normal|", "cpu=1|cpu=1|"),
    "xdmod-with-gres": xdmod("", "gpu:1|cpu=1|cpu=1|"),
    "xdmod-oldest": xdmod("", ""),
    "sacct-json": sacct_json(early=False),
    "sacct-json-early": sacct_json(early=True),
    "jobcomp": jobcomp,
    "pbs-pro": pbs(lambda width: f"Resource_List.ncpus={width}"),
    "pbs-hosts": pbs(lambda width: f"exec_host=a/0*{width - 1}+b/3"),
    "torque-hosts": pbs(lambda width: f"exec_host=a/1-{width} Resource_List.ncpus=1"),
    "torque-nodes": pbs(lambda width: f"Resource_List.nodes={width - 1}+b:ppn=1:fast"),
    "batsim": batsim,
    "swf": swf,
    **{f"csv{d!r}": csv(d) for d in ",;\t|"},
    "parquet": parquet,
}
