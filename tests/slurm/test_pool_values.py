from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedbench
from schedbench.batch.simulation import run
from schedbench.batch.what_if.settings import Setting
from schedbench.core.grammar import values_in
from schedbench.errors import SchedbenchError
from schedbench.slurm.pool_values import read_slurm_conf
from schedbench.traces.loading import load_trace
from schedbench.what_ifs import _on_the_pool

EXAMPLE = Path(__file__).parents[2] / "examples" / "slurm.conf"
DAY = 86_400


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "slurm.conf").write_bytes(text.encode(encoding))
        return read_slurm_conf(tmp_path / "slurm.conf")

    return read


def test_the_example_gives_its_weights_and_lists_what_is_not_modelled():
    conf = read_slurm_conf(EXAMPLE)
    expected = Setting(1).changed(
        {"fair_share": 10_000, "half_life": 14 * DAY, "depth": 200, "horizon": 2 * DAY}
    )
    assert Setting(1).changed(conf.changes) == expected
    assert conf.not_modelled[0].startswith("Fair Tree")
    assert conf.not_modelled[1:] == ["bf_continue", "PriorityWeightQOS=2000"]


def test_missing_keys_have_slurms_defaults(read):
    conf = read("ClusterName=a\nPreemptMode=OFF\nPriorityWeightQOS=0\n")
    values = Setting(1).changed(conf.changes).values
    assert [values[name] for name in ("age", "job_size", "fair_share", "depth")] == [0, 0, 0, 500]
    assert (values["max_age"], values["half_life"], conf.not_modelled) == (7 * DAY, 7 * DAY, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_as_people_save_it_reads_the_same(read, encoding):
    text = EXAMPLE.read_text().upper().replace("AGE=1000", 'AGE = "1000" # größer')
    text = "PriorityWeightAge=5\n" + text.replace("CONTINUE,", "CONTINUE,\\\n")
    assert read(text.replace("\n", "\r\n"), encoding).changes == read_slurm_conf(EXAMPLE).changes


def test_scontrols_listing_is_read(read):
    conf = read(
        "Configuration data as of 2025-03-01T08:00:00\n"
        "PriorityParameters      = (null)\n"
        "PriorityFavorSmall      = Yes\n"
        "PriorityFlags           = \n"
        "PriorityMaxAge          = 2-00:00:00\n"
        "PriorityWeightFairShare = 7\n"
        "SchedulerParameters     = (null)\n"
        "SchedulerTimeSlice      = 30 sec\n"
        "Slurmctld(primary) at head is UP\n"
    )
    assert (
        conf.changes.items() >= {"favor_small": True, "max_age": 2 * DAY, "fair_share": 7}.items()
    )
    assert len(conf.not_modelled) == 1


@pytest.mark.parametrize(
    ("text", "seconds"),
    {"90": 5400, "2:30": 150, "1:02:03": 3723, "1-2": 93_600, "1-2:03": 93_780, "0": 0}.items(),
)
def test_time_strings(read, text, seconds):
    assert read(f"PriorityDecayHalfLife={text}").changes["half_life"] == seconds


@given(st.integers(1, 10**8), st.booleans(), st.integers(1, 500))
def test_a_settings_name_can_be_typed_back(seconds, small, percent):
    setting = Setting(8, percent / 100).changed({"max_age": seconds, "favor_small": small})
    values = dict(
        _on_the_pool(k, text, 8) for k, (text,) in values_in(setting.describe().split()).items()
    )
    assert Setting(1).changed(values) == setting


def test_includes_are_followed(read, tmp_path):
    (tmp_path / "otter.conf").write_text("PriorityWeightAge=3 PriorityWeightJobSize=4")
    conf = read("ClusterName=Otter\ninclude %c.conf\nInclude conf.d/*.conf")
    assert (conf.changes["age"], conf.changes["job_size"]) == (3, 4)
    assert conf.notes[0].startswith("Slurm skips")


def test_a_partitions_line_hides_nothing(read):
    conf = read(
        "PreemptMode=REQUEUE\nPartitionName=a OverSubscribe=EXCLUSIVE PriorityTier=10\n"
        "partitionname=b OverSubscribe=NO PreemptMode=OFF PriorityTier=10 PriorityTier=0\n"
    )
    assert conf.not_modelled == [
        "PreemptMode=REQUEUE",
        "OverSubscribe=EXCLUSIVE",
        "PriorityTier=10",
    ]


@pytest.mark.parametrize(
    ("line", "weights"),
    [
        ("AccountingStorageType=accounting_storage/slurmdbd", (1, 2)),
        ("AccountingStorageType=accounting_storage/none", (0, 0)),
        ("AccountingStorageType = (null)", (0, 0)),
        ("SlurmctldHost=head", (0, 0)),
        ("ClusterName=excerpt", (1, 2)),
    ],
)
def test_age_and_fair_share_need_slurmdbd(read, line, weights):
    conf = read(f"{line}\nPriorityWeightAge=1 PriorityWeightFairshare=2 PriorityWeightJobSize=3")
    assert [conf.changes[name] for name in ("age", "fair_share", "job_size")] == [*weights, 3]
    assert bool(conf.notes) == ("slurmdbd" not in line)


def test_backfill_can_be_turned_off_by_its_interval(read):
    assert read("SchedulerParameters=bf_interval=-1").changes["backfill"] == "none"
    assert read("SchedulerParameters=bf_interval=1").changes["backfill"] == "easy"


def test_a_max_age_of_0_makes_every_job_as_old_as_can_be(read):
    assert read("PriorityMaxAge=UNLIMITED").changes["max_age"] == 2**32 - 1
    trace, base = load_trace("synthetic").window(0, 3000), Setting(256)
    changes = {"max_age": read("PriorityMaxAge=0").changes["max_age"]}, {"age": 0}, {}
    none, ageless, usual = (run(trace, base.changed(c).config).start.tolist() for c in changes)
    assert none == ageless != usual


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("PriorityWeightAge=10,000", "whole number"),
        ("PriorityWeightAge=10 000", "KEY=VALUE"),
        ("PriorityWeightAge: 10", "KEY=VALUE"),
        ("PriorityMaxAge=7d", "such as 7-0"),
        ("PriorityType=multifactor", "priority/multifactor, priority/basic"),
        ("SchedulerParameters=bf_max_job_test=1,000", "thousands"),
        ("SchedulerParameters=bf_continue, bf_max_job_test=9", "KEY=VALUE"),
        ("Include slurm.conf", "included again"),
        ("Include /gone/%c.conf", "/gone/a.conf is missing"),
    ],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(SchedbenchError, match=f"slurm.conf, line 2: .*{message}"):
        read(f"ClusterName=a\n{line}\n")


SITE = {
    "slurm.conf": "ClusterName=a\nNodeName=n CPUs=1\nPartitionName=p Nodes=n Default=YES\n",
    "jobs.txt": "JobID|User|Partition|Submit|Start|End|TimelimitRaw|NCPUS|State\n"
    "1|u|p|1700000000|1700000000|1700000060|2|1|COMPLETED\n",
}


@pytest.mark.parametrize(
    ("name", "value", "good"),
    [
        ("bf_max_job_test", "0", False),
        ("bf_max_job_test", "1000000", True),
        ("bf_max_job_test", "1000001", False),
        ("bf_window", "43200", True),
        ("bf_window", "50000", False),
        ("PriorityWeightAge", "", True),
        ("PriorityWeightAge", "4294967295", True),
        ("PriorityWeightAge", "4294967296", False),
        ("PriorityWeightJobSize", "-1", False),
        ("PriorityMaxAge", "UNLIMITED", True),
        ("PriorityDecayHalfLife", "2w", False),
        ("PriorityFavorSmall", "maybe", False),
    ],
)
def test_both_what_ifs_take_and_refuse_the_same_values(tmp_path, name, value, good):
    def accepts(source, **how):
        try:
            return bool(schedbench.what_if(source, **{"vary": {"load": "110%"}} | how))
        except SchedbenchError as error:
            assert name.lower() in str(error).lower()  # noqa: PT017
            return False

    for file, text in SITE.items():
        (tmp_path / file).write_text(text)
    if value:
        vary = {name: value}
        assert accepts(tmp_path, vary=vary) == accepts("synthetic", vary=vary, jobs=20) == good
    line = f"{'SchedulerParameters=' if name.startswith('bf_') else ''}{name}={value}"
    (conf := tmp_path / "slurm.conf").write_text(SITE["slurm.conf"] + line)
    good |= name.startswith("bf_") and value.isdecimal()  # Slurm falls back on its default.
    assert accepts(tmp_path) == accepts("synthetic", slurm_conf=conf, jobs=20) == good
