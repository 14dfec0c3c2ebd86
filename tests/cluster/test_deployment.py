"""The files in docker/: checked by their own tools, and their commands run on cut-down sweeps."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sysconfig
from importlib.metadata import version
from pathlib import Path

import pytest
from commands import finished
from hosts import ROOT, Host, answers, bridge, until
from ruamel.yaml import YAML
from sweeping import Driver, furnish, held, notes, scores

DOCKER, TOOLS = ROOT / "docker", ROOT / ".tools"  # .ci/run fills the second
EXTRAS = sysconfig.get_path("purelib", vars={"base": TOOLS / "pip"})
SECRETS = {"POSTGRES_PASSWORD": os.urandom(8).hex(), "RAY_AUTH_TOKEN": os.urandom(32).hex()}


def documents(name):
    return list(YAML(typ="safe").load_all(DOCKER / name))


RAYJOB, CRONJOB = (documents(name)[1]["spec"] for name in ("rayjob.yaml", "cronjob.yaml"))
HEAD, (WORKERS,) = (RAYJOB["rayClusterSpec"][key] for key in ("headGroupSpec", "workerGroupSpecs"))
NIGHT = CRONJOB["jobTemplate"]["spec"]
PODS = [HEAD["template"], WORKERS["template"], RAYJOB["submitterPodTemplate"], NIGHT["template"]]
STEPS = {s.get("name"): s for s in documents("github-nightly.yml")[0]["jobs"]["nightly"]["steps"]}


def tool(name):
    path = f"{TOOLS}/bin:{TOOLS}/pip/bin:{os.environ['PATH']}"
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed; see .ci/run")


def instructions(kind):
    text = (DOCKER / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{kind} (.*)", text, re.MULTILINE)


def script(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def compose(*names, secrets=SECRETS, code=0):
    settings = [f"{key}={value}" for key, value in secrets.items()]
    files = [f"--file={name}" for name in names]
    command = ["env", "-i", *settings, tool("docker-compose"), *files, "config", "--format=json"]
    return finished(command, DOCKER, code)


def test_compose_publishes_on_loopback_alone():
    services = json.loads(compose("compose.yaml"))["services"].values()
    assert [port["host_ip"] for one in services for port in one.get("ports", [])] == ["127.0.0.1"]


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    assert missing in compose("compose.yaml", secrets={**SECRETS, missing: ""}, code=1)


def test_compose_gives_the_gpus_to_one_worker():
    services = json.loads(compose("compose.yaml", "compose.gpu.yaml"))["services"]
    assert {one["build"]["args"]["DEVICE"] for one in services.values() if "build" in one} == {
        "cuda"
    }
    assert services["worker"]["scale"] == 1
    assert services["worker"]["deploy"]["resources"]["reservations"]["devices"]


def test_the_image_copies_what_its_context_holds():
    lines = (ROOT / ".dockerignore").read_text().split()
    copied = {word for line in instructions("COPY") for word in line.split()[:-1] if word[0] != "-"}
    assert copied == {line[1:] for line in lines if line[0] == "!"}
    assert all((ROOT / name).exists() for name in copied)


def test_the_shell_scripts_pass_shellcheck(tmp_path):
    (tmp_path / "image.sh").write_text("\n".join(["#!/bin/sh", *instructions("RUN")]))
    finished([tool("shellcheck"), DOCKER / "slurm.sh", "image.sh"], tmp_path)


def test_the_workflow_passes_actionlint():
    finished([tool("actionlint"), "github-nightly.yml"], DOCKER)


def test_the_manifests_fit_the_schemas_of_kubernetes(tmp_path):
    """It has none for a RayJob, so that one's pods are checked by themselves."""
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, **pod} for pod in PODS]
    known = [*documents("cronjob.yaml"), documents("rayjob.yaml")[0], *pods]
    (tmp_path / "all.yaml").write_text("\n---\n".join(map(json.dumps, known)))
    validate = ["env", f"PYTHONPATH={EXTRAS}", tool("kubernetes-validate"), "--strict", "all.yaml"]
    assert finished(validate, tmp_path).count("passed for resource") == len(known)


def test_the_manifests_fit_the_image():
    assert RAYJOB["rayClusterSpec"]["rayVersion"] == version("ray")
    for pod in PODS:
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert instructions("USER") == [
            "{runAsUser}:{fsGroup}".format(**pod["spec"]["securityContext"])
        ]
    for pod in HEAD["template"], NIGHT["template"]:
        mount = pod["spec"]["containers"][0]["volumeMounts"][0]
        assert mount["mountPath"] == instructions("WORKDIR")[-1] + "/sweeps"


@pytest.fixture
def boot(tmp_path):
    """Starts a host anew. Its folder stays, and stands for the image's /work."""
    hosts = {}

    def boot(name):
        if name in hosts:
            hosts[name].kill()
        host = hosts[name] = Host(name, tmp_path / name)
        shutil.copytree(ROOT / "search_spaces", host.folder / "search_spaces", dirs_exist_ok=True)
        furnish(host.folder)
        return host

    bridge()
    yield boot
    for host in hosts.values():
        host.kill()
    subprocess.run(["ip", "link", "delete", "hub"], check=True)


def sets(*changes):
    return [f"--set={change}" for change in changes]


def invent_movielens(folder):
    movies = [f"{movie},Movie {movie},{('Drama', 'Comedy')[movie % 2]}" for movie in range(30)]
    ratings = [
        f"{user},{movie},5,{time}"
        for user in range(100)
        for time, movie in enumerate(random.Random(user).sample(range(30), 8))
    ]
    folder.mkdir()
    (folder / "movies.csv").write_text("\n".join(["movieId,title,genres", *movies]))
    (folder / "ratings.csv").write_text("\n".join(["userId,movieId,rating,timestamp", *ratings]))


def test_the_rayjobs_entrypoint_is_submitted_and_finds_its_gpus(boot):
    if not Path(EXTRAS, "aiohttp_cors").exists():
        pytest.skip("ray[default] is not installed; see .ci/run")
    wget = tool("wget")
    pod = {"PYTHONPATH": EXTRAS, "RAY_USAGE_STATS_ENABLED": "0", **SECRETS}
    head, start = boot("head"), ["ray", "start", "--block"]
    given = [f"--{key}={value}" for key, value in HEAD["rayStartParams"].items()]
    head.start([*start, "--head", "--dashboard-host=0.0.0.0", *given], **pod)
    until(lambda: answers("head", 8265))
    gpus = WORKERS["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"]
    for name in ["one", "two"][: WORKERS["replicas"]]:
        worker = boot(name)
        worker.start([*start, "--address=head:6379", "--num-cpus=1", f"--num-gpus={gpus}"], **pod)

    invent_movielens(head.folder / "movies")
    grid = ["grid.model=gru4rec", "grid.representation=pe", "grid.noise=[0]", "seeds=[1]"]
    cuts = sets("dataset.path=/mnt/movies", *grid, "train.epochs=1", "baselines=[]")
    submit = ["ray", "job", "submit", "--address=http://head:8265", "--"]
    command = worker.command([*submit, *shlex.split(RAYJOB["entrypoint"]), *cuts], **pod)
    assert "on 2 GPUs" in finished(command, head.folder)
    assert len(scores(head.folder, "random_synds")) == 2
    for host, probe in (head, "8265/api/gcs_healthz"), (worker, "52365/api/local_raylet_healthz"):
        fetch = host.command([wget, "--no-proxy", "-qO-", f"http://localhost:{probe}"])
        assert "success" in finished(fetch, head.folder)


def step(host, name, sweeper, code=0, **environment):
    """A step of the workflow, in which the shell code `sweeper` is what that command does."""
    text = f"sweeper() {{ {sweeper}; }}\n{STEPS[name]['run']}"
    command = host.command(["bash", "-ec", text], GITHUB_STEP_SUMMARY="shown.md", **environment)
    return finished(command, host.folder, code)


def test_the_cronjobs_night_is_the_reference_for_a_regression_in_the_workflow(boot):
    data = ["dataset.sessions=400", "dataset.items=40", "seeds=[1]", "baselines=[]"]
    model = ["plugins=[/mnt/witness.py]", "grid.model=witness", "train.epochs=1", "train.lr=0.05"]
    cuts = ["--cpus=1", *sets(*data, *model, "grid.representation=items_only")]
    pod = boot("one")
    command = [*NIGHT["template"]["spec"]["containers"][0]["command"], *cuts]
    assert "night 1 is the reference" in finished(pod.command(command), pod.folder)

    runner, kept = boot("two"), STEPS["Save the history"]["with"]["path"]
    shutil.copytree(pod.folder / kept, runner.folder / STEPS["Restore the history"]["with"]["path"])
    damaged = shlex.join([*cuts, *sets("models.witness.damaged=true")])
    step(runner, "Run the night", f'command sweeper "$@" {damaged}', 3, ACCEPT="")
    step(runner, "Show the summary", ":")
    assert "night 2 has a regression against night 1" in (runner.folder / "shown.md").read_text()
    for pattern in STEPS["Upload the pages"]["with"]["path"].split():
        assert list(runner.folder.glob(f"{pattern}/index.html"))
    assert STEPS["Save the history"]["if"].startswith("always()")
    (rule,) = NIGHT["podFailurePolicy"]["rules"]
    assert rule["action"] == "FailJob" and 3 in rule["onExitCodes"]["values"]

    assert "--accept" in step(runner, "Run the night", 'echo "$@"; return 2', 2, ACCEPT="yes")
    assert "The night did not end" in step(runner, "Show the summary", ":")


def sbatch(host, *words):
    """slurm.sh as Slurm starts it. `srun` and `scontrol` only note what they are asked."""
    (tools := host.folder / "bin").mkdir(exist_ok=True)
    note = 'printf "%s\\n" "RAY_AUTH_TOKEN=$RAY_AUTH_TOKEN" "$@" >new; mv new srun'
    script(tools / "srun", f"{note}; exec sleep infinity")
    script(tools / "scontrol", 'echo "$@" >>scontrol')
    job = {"JOB_ID": 7, "JOB_NUM_NODES": 2, "CPUS_PER_TASK": 1, "GPUS_ON_NODE": 1}
    start = ["sh", "-c", 'echo $$ >pid; PATH=/mnt/bin:$PATH exec "$@"', "sh", DOCKER / "slurm.sh"]
    settings = {f"SLURM_{key}": value for key, value in job.items()}
    return Driver(host.command([*start, *words], SLURMD_NODENAME="head", **settings), host.folder)


def srun(job, head, node):
    """Start on `node` what the job asks for, and give its token."""
    job.reach((asked := head.folder / "srun").exists)
    token, *words = asked.read_text().split()
    asked.unlink()
    assert {"--nodes=1", "--exclude=head", "--export=ALL"} <= set(words)
    node.start(["env", token, *words[words.index("ray") :]])
    return token.partition("=")[2]


def test_a_slurm_job_requeues_before_its_time_limit_and_then_goes_on(boot):
    cuts = sets("grid.model=witness", "seeds=[1]", "baselines=[]")
    words = ["spec.yaml", "--checkpoint-every=0", *cuts]
    head, node = boot("head"), boot("one")
    folders = head.folder, node.folder
    with held(4, *folders), sbatch(head, *words) as job:
        first = srun(job, head, node)
        job.reach(lambda: all(len(notes(folder)) == 4 for folder in folders))
        head.run(["sh", "-c", "kill -USR1 $(cat pid)"])
        assert first not in job.end()
    assert not head.processes("raylet") + head.processes("gcs_server")

    head, node = boot("head"), boot("one")
    with sbatch(head, *words) as job:
        assert srun(job, head, node) != first
        job.end()
    assert (head.folder / "scontrol").read_text() == "requeue 7\n"
    assert len(scores(head.folder)) == 2
    assert sum(len(notes(folder)) for folder in folders) == 2 * (6 + 1)


def test_a_slurm_job_ends_with_the_sweeps_code_or_when_its_head_fails(boot):
    head = boot("head")
    (tools := head.folder / "bin").mkdir()
    script(tools / "sweeper", "exit 2")
    ready = 'for temp in /tmp/ray.*; do echo head:1 >"$temp/ray_current_cluster"; done'
    for ray, code in (f"{ready}; exec sleep infinity", 2), ("exit 1", 1):
        script(tools / "ray", ray)
        with sbatch(head, "spec.yaml") as job:
            job.end(code)
    assert not (head.folder / "scontrol").exists()
