import json
import os
import resource
import stat
from pathlib import Path

from ttyl import paths
from ttyl.config import Config, ExecSettings
from ttyl.shell.logs import Log, log_dir, prune_logs


async def test_a_log_is_private_and_stops_at_its_cap(engine):
    result = await engine(None, Config(exec=ExecSettings(log_bytes=10))).exec("seq 100")
    log = Path(result["log_path"])
    assert log.read_text() == "1\n2\n3\n4\n5\n" and "cap of 10 bytes" in result["warning"]
    assert result["stdout"].endswith("100\n")
    assert (stat.S_IMODE(log.stat().st_mode), stat.S_IMODE(log.parent.stat().st_mode)) == (0o600, 0o700)


def test_a_disk_that_takes_no_more_costs_only_the_log(ttyl):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    ttyl.env["PYTHONDONTWRITEBYTECODE"] = "1"
    [result] = json.loads(ttyl.run("exec", "--json", "seq 1000", preexec_fn=fill_disk).stdout)["commands"]
    assert result["stdout"].endswith("1000\n") and "The log is incomplete" in result["warning"]


async def test_a_folder_that_cannot_be_made_costs_only_the_log(engine):
    paths.private(paths.state_dir())
    log_dir().write_text("in the way")
    result = await engine().exec("echo fine")
    assert (result["stdout"], result["log_path"]) == ("fine\n", None) and "incomplete" in result["warning"]


def test_pruning_takes_the_oldest_but_none_in_use(scratch_env):
    logs = [Log(100) for _ in range(5)]
    for age, log in enumerate(logs):
        log.write(b"x" * 10)
        os.utime(log.path, (1000 - age, 1000 - age))
    for log in logs[:4]:
        log.close()
    prune_logs(log_dir(), 25)
    assert [log.path.exists() for log in logs] == [True, True, False, False, True]
    logs[4].close()


async def test_logs_are_pruned_as_they_pile_up(engine):
    tools = engine(None, Config(exec=ExecSettings(all_logs_bytes=1000)))
    for _ in range(6):
        result = await tools.exec("seq 130")
    await tools.bench.close()
    assert sum(log.stat().st_size for log in log_dir().iterdir()) <= 1000 and Path(result["log_path"]).exists()
