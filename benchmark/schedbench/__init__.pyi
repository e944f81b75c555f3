from .batch.bench.scoring import BenchResult as BenchResult
from .batch.bench.scoring import bench as bench
from .batch.comparison.comparing import Comparison as Comparison
from .batch.comparison.comparing import compare as compare
from .batch.schedule_files import save_schedule as save_schedule
from .batch.simulation import simulate as simulate
from .batch.spec import Multifactor as Multifactor
from .core.schedule import Schedule as Schedule
from .core.schedule import check_schedule as check_schedule
from .core.views import Gap as Gap
from .core.views import Job as Job
from .core.views import Machine as Machine
from .errors import SchedbenchError as SchedbenchError
from .learning.agents import Agent as Agent
from .learning.agents import save_network as save_network
from .placement import place as place
from .reporting.answer import WhatIf as WhatIf
from .slurm.answers import SiteReplay as SiteReplay
from .slurm.answers import replay as replay
from .slurm.folder import SiteFolder as SiteFolder
from .slurm.folder import load_site as load_site
from .traces.frame import trace_from_frame as trace_from_frame
from .traces.loading import load_trace as load_trace
from .traces.trace import Trace as Trace
from .what_ifs import what_if as what_if

__version__: str
