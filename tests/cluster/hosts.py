"""Several hosts on one machine: namespaces on a bridge that has no way out."""

import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
ADDRESSES = {
    name: f"10.77.0.{number}"
    for number, name in enumerate(["test", "postgres", "mlflow", "head", "one", "two"], 1)
}


def until(holds, seconds=600, step=0.1):
    """What `holds` gives, as soon as it is true."""
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(step)
    return found


def answers(host, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((ADDRESSES[host], port)) == 0


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def bridge():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these by `make test-cluster`"
    shell(f"ip link add hub type bridge; ip address add {ADDRESSES['test']}/24 dev hub")
    shell("ip link set hub up")


class Host:
    """It has its own network, name, processes and /tmp, and of the test's files `folder` alone.

    It works in /mnt, which is `folder`. `bare` hides sweeper's own code from it.
    """

    def __init__(self, name, folder, bare=False):
        self.name, self.folder = name, folder
        folder.mkdir(exist_ok=True)
        (folder / "hosts").write_text(
            "127.0.0.1 localhost\n" + "".join(f"{ip} {host}\n" for host, ip in ADDRESSES.items())
        )
        root = shlex.quote(str(ROOT))
        setup = [
            f"hostname {name}",
            f"mount --bind {shlex.quote(str(folder))} /mnt; mount --bind /mnt/hosts /etc/hosts",
            f"cd {root}; mount -t tmpfs tmpfs /tmp; mount -t tmpfs tmpfs /dev/shm",
            f"mkdir -p {root}; mount --no-canonicalize --rbind . {root}",  # it may lie in /tmp
            *(f"mount -t tmpfs tmpfs {root}/{p}" for p in ("sweeper", "nonitem_models") if bare),
            "echo; read _",
        ]
        spaces = ["--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"]
        self._holder = subprocess.Popen(
            ["unshare", *spaces, "sh", "-ec", ";".join(setup)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline()
        (self._first,) = children(self._holder.pid)
        link = f"to{self._first}"
        shell(f"ip link add {link} type veth peer eth0 netns {self._first}")
        shell(f"ip link set {link} master hub up")
        # A host that comes back keeps its hardware address, which its neighbours remember.
        up = f"ip link set eth0 address 02:77:00:00:00:0{ADDRESSES[name][-1]} up; ip link set lo up"
        self.run(["sh", "-ec", f"ip address add {ADDRESSES[name]}/24 dev eth0; {up}"])

    def command(self, words, **environment):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        settings = {"PATH": path, "HOME": "/mnt", "SWEEPER_CACHE": "/mnt/cache", **environment}
        enter = ["nsenter", f"--target={self._first}", "--net", "--uts", "--mount", "--pid"]
        return [*enter, "env", "--chdir=/mnt", *(f"{k}={v}" for k, v in settings.items()), *words]

    def run(self, words, **environment):
        subprocess.run(self.command(words, **environment), check=True, stdout=subprocess.DEVNULL)

    def start(self, words, **environment):
        with (self.folder / "log").open("a") as log:
            subprocess.Popen(self.command(words, **environment), stdout=log, stderr=log)

    def processes(self, title):
        """The ids, as the test sees them, of this host's processes with this in their title."""
        own = Path(f"/proc/{self._first}/ns/pid").readlink()
        return [
            pid
            for pid in processes(title)
            if (link := Path(f"/proc/{pid}/ns/pid")).exists() and link.readlink() == own
        ]

    def kill(self):
        """All of its processes at once, as a power cut would."""
        if self._holder.poll() is None:
            self._holder.kill()
            self._holder.communicate()
            subprocess.run(["ip", "link", "delete", f"to{self._first}"], capture_output=True)


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def processes(text, part="cmdline"):
    """The living processes whose command line, or `environ`, holds `text`."""

    def holds(path):
        try:
            return text.encode() in (path / part).read_bytes()
        except OSError:
            return False

    return [int(path.name) for path in Path("/proc").glob("[0-9]*") if holds(path)]
