"""How long one packing of the default list takes."""

import pytest

from schedbench.packing.reading import load_pods
from schedbench.packing.run import load_policy, run
from schedbench.traces.sources import MissingTraceError

pytestmark = pytest.mark.speed


@pytest.mark.parametrize("policy", ["fgd", "evolved", "bestfit"])
def test_pack_the_default_list(benchmark, policy):
    try:
        pods = load_pods("openb_pod_list_default")
    except MissingTraceError as error:
        pytest.skip(str(error))
    packed = benchmark.pedantic(run, (pods, load_policy(policy), 42), rounds=5, warmup_rounds=1)
    assert packed.allocation[100] > 90
