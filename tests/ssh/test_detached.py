"""Jobs that outlive the connection and ttyl."""

import os
import time

import jsonschema
import psutil

from tests.ssh.conftest import run, summary_of
from tests.support.engine import Person
from tests.support.program import is_alive
from ttyl.approvals import Approval, Reply
from ttyl.shell.ssh.ledger import ledger_dir, recorded_jobs


async def start(made, command, **arguments):
    return (await summary_of(made, command, detach=True, **arguments))["job_id"]


async def first_line(made, job_id):
    while "\n" not in (output := (await made.json("job_wait", job_id=job_id, timeout=0.02))["output"]):
        pass
    return output.partition("\n")[0]


async def listed(made):
    answer = await made.json("job_list")
    jsonschema.validate(answer, made.toolbox.tools["job_list"].output_schema)
    return {job["job_id"]: job for job in answer["jobs"]}


async def test_a_later_run_lists_reads_and_waits_for_a_job(ttyl, engine, sshd):
    command = "echo one; until [ -e ~/go ]; do sleep 0.02; done; echo twö >&2; pwd; exit 9"
    summary = ttyl.summary("--host", "box", "--detach", "--cwd", "/usr", command)
    job_id, (entry,) = summary["job_id"], summary["commands"]
    assert (entry["exit_code"], entry["not_run"], list(summary["legend"])) == (None, False, ["job_id"])
    sshd.cut()

    made, connections = engine(), sshd.connections
    assert [job.id for job in made.bench.runner.jobs.all()] == [job_id] and sshd.connections == connections
    assert await first_line(made, job_id) == "one"
    job = (await listed(made))[job_id]
    assert (job["state"], job["host"], job["command"], job["warning"]) == ("running", "box", command, None)
    (sshd.home / "go").touch()
    ended = await made.json("job_wait", job_id=job_id, offset=4)
    assert (ended["state"], ended["exit_code"], ended["output"]) == ("finished", 9, "twö\n/usr\n")
    assert (await made.json("job_read", job_id=job_id, offset=ended["next_offset"]))["output"] == ""


async def test_stopping_ends_every_process_of_the_job(engine):
    made = engine()
    job_id = await start(made, "trap '' TERM; sleep 300 & echo $$ $!; wait")
    pids = (await first_line(made, job_id)).split()
    assert "no terminal" in (await made.call("job_type", job_id=job_id, text="x")).text
    stopped = await made.json("job_stop", job_id=job_id)
    assert (stopped["state"], stopped["exit_code"]) == ("finished", 137) and not any(map(is_alive, pids))


async def test_a_job_that_vanished_is_lost_even_if_its_number_is_in_use_again(engine, sshd):
    made = engine()
    job_id = await start(made, "echo $PPID; sleep 300")
    os.killpg(int(await first_line(made, job_id)), 9)
    assert (await made.json("job_wait", job_id=job_id))["state"] == "lost"
    with psutil.Popen(["sleep", "300"], start_new_session=True) as bystander:
        next(sshd.home.rglob("pid")).write_text(f"{bystander.pid}\n")
        state = (await made.json("job_stop", job_id=job_id))["state"]
        survived = is_alive(bystander.pid)
        bystander.kill()
    assert state == "lost" and survived


async def test_listing_neither_fails_nor_asks_when_a_host_is_out_of_reach(engine, sshd, client):
    first = engine()
    job_id = await start(first, "true")
    await first.bench.close()
    client.known_hosts.write_text("")  # a login would have to ask
    person = Person()
    made = engine(person)
    for _ in range(2):
        job = (await listed(made))[job_id]
        assert job["state"] == "running" and "last state known" in job["warning"]
    assert not person.asks and sshd.connections == 2
    person.answers.append(Reply("answer", "yes"))
    assert (await made.json("job_wait", job_id=job_id))["state"] == "finished"


async def test_a_start_that_fails_leaves_no_job(engine):
    made = engine()
    summary = await summary_of(made, "true", detach=True, cwd="/no/such")
    assert summary["job_id"] is None and summary["commands"][0]["exit_code"] == 1 and not await listed(made)


async def test_old_jobs_are_cleaned_up_here_and_there(engine, sshd):
    made = engine()
    old, recent, running = [await start(made, command) for command in ("true", "true", "sleep 300")]
    for job_id in (old, recent):
        await made.call("job_wait", job_id=job_id)
    long_ago = time.time() - 8 * 86400
    for record in recorded_jobs():
        if record.id != recent:
            record.noted = long_ago
            record.save()
            for file in sshd.home.rglob(f"{record.id}/*"):
                os.utime(file, (long_ago, long_ago))
    (ledger_dir() / "damaged.json").write_text("{")
    new = await start(made, "true")
    assert list(await listed(made)) == [recent, running, new]
    assert {file.parent.name for file in sshd.home.rglob("pid")} == {recent, running, new}
    await made.call("job_stop", job_id=running)


async def test_a_secret_is_struck_from_a_jobs_output_at_any_offset(engine):
    made = engine(Person(Reply("answer", "hunter2!")))
    await run(made, 'read -s -p "Password: " a; echo "<$a>" >~/kept')
    job_id = await start(made, "cat ~/kept")
    assert (await made.json("job_wait", job_id=job_id))["output"] == "<********>\n"
    assert (await made.json("job_read", job_id=job_id, offset=3))["output"] == "******>\n"


async def test_roots_job_asks_for_sudo_to_start_and_to_stop(engine, account):
    user = account()
    person = Person(*[Reply("answer", user.password)] * 2)
    made = engine(person)
    job_id = await start(made, "echo $(id -u) $$; sleep 300", host="account", sudo=True)
    uid, pid = (await first_line(made, job_id)).split()
    assert uid == "0" and (await listed(made))[job_id]["state"] == "running" and len(person.asks) == 1
    assert (await made.json("job_stop", job_id=job_id))["exit_code"] == 143 and not is_alive(pid)


async def test_the_model_needs_leave_to_stop_a_job_on_a_host_that_it_has_not_used(engine):
    job_id = await start(engine(), "sleep 300")
    made = engine(Person(Approval(False), Approval(True)), yes=False)
    assert (await made.call("job_stop", job_id=job_id)).status == "denied"
    assert (await made.json("job_stop", job_id=job_id))["state"] == "finished"
