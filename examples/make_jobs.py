"""Print a made-up `sacct --parsable2` export: python make_jobs.py > jobs.txt"""

from schedbench import simulate
from schedbench.traces.synthetic import synthetic_trace

NEW_YEAR_2025 = 1_735_689_600

trace = synthetic_trace(6000, procs=128, load=0.75, seed=1)
jobs = simulate(trace, "multifactor", reservations=4).to_frame()
print("JobID|User|Partition|Submit|Start|ElapsedRaw|TimelimitRaw|NCPUS|State")
for job in jobs.itertuples():
    times = f"{NEW_YEAR_2025 + job.submit}|{NEW_YEAR_2025 + job.start}|{job.run}"
    print(f"{job.job_id}|u{job.user}|main|{times}|{job.estimate // 60}|{job.width}|COMPLETED")
