"""A head, two workers, PostgreSQL and MLflow, started by the commands of the compose file."""

import os
import re
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from commands import finished
from hosts import ADDRESSES, ROOT, Host, answers, bridge, until
from ruamel.yaml import YAML
from sweeping import Driver, assert_undisturbed, furnish, held, left, notes

SECRETS = {"POSTGRES_PASSWORD": os.urandom(8).hex(), "RAY_AUTH_TOKEN": os.urandom(32).hex()}
SERVICES = YAML(typ="safe").load(ROOT / "docker/compose.yaml")["services"]
SERVER = f"http://{ADDRESSES['mlflow']}:5000"
PASSWORD = "open@sesame"


class Site:
    def __init__(self, folder):
        self._folder, self.hosts = folder, {}

    def boot(self, name, service, *options):
        """The host `name`, anew, running a service of the compose file."""
        if name in self.hosts:
            self.hosts[name].kill()
        host = self.hosts[name] = Host(name, self._folder / name, bare=service == "worker")
        environment = {
            key: re.sub(r"\$\{(\w+):\?.*\}", lambda found: SECRETS[found[1]], value)
            for key, value in SERVICES[service]["environment"].items()
        }
        if service == "postgres":
            self._start_postgres(host, environment)
        else:
            host.start([*shlex.split(SERVICES[service]["command"]), *options], **environment)
        return host

    def _start_postgres(self, host, environment):
        """What the official image does with this environment."""
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        user, password = environment["POSTGRES_USER"], environment["POSTGRES_PASSWORD"]
        script = f"""
            echo {password} > /tmp/password
            {programs}/initdb -D /tmp/db -U {user} --pwfile /tmp/password -A scram-sha-256 -E UTF8
            echo 'host all all all scram-sha-256' >> /tmp/db/pg_hba.conf
            echo 'CREATE DATABASE {user}' | {programs}/postgres --single -D /tmp/db postgres
            exec {programs}/postgres -D /tmp/db -h '*' -k /tmp
        """
        host.start(["setpriv", "--reuid=postgres", "sh", "-ec", f"cd /tmp; {script}"])
        until(lambda: answers("postgres", 5432))

    def serve(self):
        # The test itself has no names for the hosts.
        self.boot("mlflow", "mlflow", f"--allowed-hosts=mlflow:5000,{SERVER[7:]}")
        until(lambda: answers("mlflow", 5000))

    def workers(self, *options):
        return [self.boot(name, "worker", *options).folder for name in ("one", "two")]

    def command(self, name, *options, host="head"):
        words = ["sweeper", "run", "spec.yaml", f"--set=name={name}", "--address=auto", *options]
        uri = f"--tracking-uri=http://someone:{PASSWORD}@mlflow:5000"
        return self.hosts[host].command([*words, uri], **SECRETS)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    bridge()
    site = Site(tmp_path_factory.mktemp("site"))
    try:
        site.boot("postgres", "postgres")
        furnish(site.boot("head", "head").folder)
        site.serve()
        until(lambda: answers("head", 6379))
        yield site
    finally:
        for host in site.hosts.values():
            host.kill()
        subprocess.run(["ip", "link", "delete", "hub"], check=True)


@pytest.fixture
def head(site):
    for host in site.hosts.values():
        (host.folder / "notes.jsonl").unlink(missing_ok=True)
    return site.hosts["head"].folder


def test_a_cluster_that_is_waited_for_gives_the_results_of_one_machine(expected, site, head):
    with Driver(site.command("plain", "--cpus=2", "--wait-for-nodes=100"), head) as driver:
        driver.reach("Waiting for nodes: the cluster has 0 cores")
        nodes = site.workers("--num-cpus=1")
        with held(1, *nodes):
            driver.reach(lambda: all(map(notes, nodes)))
        printed = driver.end()
    assert_undisturbed(expected, head, "plain", SERVER)
    assert list((site.hosts["mlflow"].folder / "artifacts").glob("*/*/artifacts/ranks.parquet"))
    assert not (head / "sweeps/mlflow.db").exists()

    search = ["sh", "-c", "find /mnt /tmp -xdev -type f -exec grep -ls sesame {} + || true"]
    assert "sesame" not in printed
    for host in site.hosts.values():
        assert subprocess.check_output(host.command(search)) == b""


def test_what_the_cluster_cannot_give_is_refused(site, head):
    for option, cause in [
        ("--gpus=8", "--gpus is 8, but the cluster has no GPUs"),
        ("--address=head:6380", "--address head:6380 does not answer"),
    ]:
        assert cause in finished(site.command("refused", option), head, 2)
    assert not (head / "sweeps/refused").exists()


def test_a_plug_in_that_a_node_cannot_load_says_why(site, head):
    (head / "needy.py").write_text((head / "witness.py").read_text() + "open('needy.py').close()")
    changes = ["plugins=needy.py", "grid={model: witness}", "seeds=[1]", "baselines=[]"]
    printed = finished(site.command("needy", "--cpus=1", *(f"--set={c}" for c in changes)), head, 1)
    assert re.search(r"FAILED: on (one|two): .* No such file or directory: 'needy.py'", printed)


def test_a_killed_node_costs_one_epoch(expected, site, head):
    nodes = [site.hosts[name].folder for name in ("one", "two")]
    with Driver(site.command("lost", "--checkpoint-every=0"), head) as driver:
        with held(4, *nodes):
            driver.reach(lambda: all(len(notes(node)) == 4 for node in nodes))
            site.hosts["two"].kill()
        assert "lost its worker" in driver.end()
    assert_undisturbed(expected, head, "lost", SERVER)
    assert sum(len(notes(node)) for node in nodes) == 4 * 6 + 1


def test_results_wait_for_the_server_and_outlive_their_driver(expected, site, head):
    node = site.hosts["one"]
    with Driver(site.command("away"), head) as driver:
        with held(1, node.folder):
            driver.reach(lambda: notes(node.folder))
            elsewhere = finished(site.command("away", "--out=elsewhere"), head, 2)
            assert "another `sweeper run` on head is working on away" in elsewhere
            site.hosts["mlflow"].kill()
        driver.reach("The store is away")
        driver.reach(lambda: len(left(head, "away", "outbox")) >= 2)
        with held(2, node.folder):
            (pid,) = site.hosts["head"].processes("--set=name=away")
            os.kill(pid, signal.SIGKILL)
            until(lambda: not node.processes("ray::Worker"), seconds=20)
        assert "sesame" not in driver.printed
    refusal = finished(site.command("away"), head, 2)
    assert "the MLflow store at http://mlflow:5000 cannot be used" in refusal
    assert "sesame" not in refusal
    site.serve()
    finished(site.command("away"), head)
    assert_undisturbed(expected, head, "away", SERVER)


def test_a_sweep_goes_on_while_the_server_is_down(expected, site, head):
    node = site.hosts["one"]
    with Driver(site.command("down"), head) as driver:
        with held(1, node.folder):
            driver.reach(lambda: notes(node.folder))
            site.hosts["mlflow"].kill()
        driver.reach("[9/9]")
        site.serve()
        assert "The store is back" in driver.end()
    assert_undisturbed(expected, head, "down", SERVER)


def on_gpus(site, name, *changes):
    changes = ["grid.model=witness", "grid.representation=items_only", "baselines=[]", *changes]
    return site.command(name, "--gpus=8", "--wait-for-nodes=100", *(f"--set={c}" for c in changes))


def test_eight_declared_gpus_are_all_used_and_none_beyond_its_share(site, head):
    site.hosts["one"].kill()
    node = site.boot("two", "worker", "--num-cpus=20", "--num-gpus=8").folder
    with Driver(on_gpus(site, "gpus", f"seeds={list(range(24))}"), head) as driver:
        with held(1, node):
            driver.reach("Training on 16 workers on 8 GPUs")
            driver.reach(lambda: len(notes(node)) >= 16)
        assert "PyTorch finds no GPU" in driver.end()
    workers = {(note["pid"], note["gpu"], note["share"]) for note in notes(node)}
    assert Counter(worker[1:] for worker in workers) == {(str(gpu), 0.5): 2 for gpu in range(8)}


def test_a_trial_that_runs_out_of_memory_gets_a_whole_gpu(site, head):
    command = on_gpus(site, "large", "seeds=[1]", "models.witness.needs_gpu=1")
    printed = finished([*command, "--gpus-per-trial=0.25"], head)
    assert "ran out of memory, and is tried again on a whole GPU" in printed
    assert [note["share"] for note in notes(site.hosts["two"].folder)] == [0.25] + [1] * 6
