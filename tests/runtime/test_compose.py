"""docker-compose.yml without Docker: its own commands, each service in a network namespace.

The hosts share a bridge and have no route out. Each runs as the file's user, in a user namespace,
and finds its volumes and the image's files under /srv.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from toys import until

ROOT = Path(__file__).parents[2]
HOSTS = {name: f"10.77.0.{n}" for n, name in enumerate(["scheduler", "a", "b", "jupyter"], 1)}
MOUNT = 'mount --bind "$0/srv" /srv && mount --bind "$0/hosts" /etc/hosts && exec "$@"'


@pytest.fixture(scope="module")
def services():
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    command = ["docker-compose", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


def test_the_file_is_closed_by_default(services):
    assert {service["image"] for service in services.values()} == {"distmb-cluster"}
    assert {service["user"] for service in services.values()} == {"1000:1000"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & set(services["worker"])  # Either would stop --scale.


def test_the_image_copies_files_that_exist():
    lines = re.findall(
        r"^COPY (?:--\S+ )?(.*) \S+$", (ROOT / "cluster/Dockerfile").read_text(), re.M
    )
    assert lines
    assert [name for name in " ".join(lines).split() if not (ROOT / name).exists()] == []


class Site:
    def __init__(self, services, folder, stack):
        self.services, self.folder, self.stack = services, folder, stack
        for volume in ("certs", "notebooks"):
            (folder / "srv" / volume).mkdir(parents=True)
        shutil.copy(ROOT / "cluster/make-certificates.sh", folder / "srv")
        names = {"localhost": "127.0.0.1", **HOSTS}
        (folder / "hosts").write_text("".join(f"{ip} {name}\n" for name, ip in names.items()))

    def space(self, host):
        return f"distmb-{os.getpid()}-{host}"

    def ip(self, host, command):
        subprocess.run(["ip", "-n", self.space(host), *command.split()], check=True)

    def add_space(self, host):
        subprocess.run(["ip", "netns", "add", self.space(host)], check=True)
        self.stack.callback(subprocess.run, ["ip", "netns", "delete", self.space(host)])

    def connect(self):
        self.ip("hub", "link add bridge0 up type bridge")
        for host, address in HOSTS.items():
            self.add_space(host)
            self.ip("hub", f"link add to-{host} type veth peer name eth0 netns {self.space(host)}")
            self.ip("hub", f"link set to-{host} up master bridge0")
            self.ip(host, f"address add {address}/24 dev eth0")
            self.ip(host, "link set eth0 up")
            self.ip(host, "link set lo up")

    def line(self, host, service, *command):
        """How to run a command, by default the service's own, as that service on a host."""
        settings = self.services[service]
        user, group = settings["user"].split(":")
        variables = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            **{name: os.getenv(name, "") for name in ("PYTHONPATH", "NUMBA_CACHE_DIR")},
            "HOME": self.folder,
            "TMPDIR": self.folder,
            **settings.get("environment", {}),
        }
        return [
            *["ip", "netns", "exec", self.space(host), "sh", "-c", MOUNT, self.folder],
            *["unshare", f"--map-user={user}", f"--map-group={group}"],
            *["--pid", "--fork", "--kill-child", "--mount-proc"],
            *["env", "-i", "-C", self.folder, *(f"{k}={v}" for k, v in variables.items())],
            *(command or settings["command"]),
        ]

    def start(self, host, service):
        log = self.stack.enter_context((self.folder / f"{host}.log").open("w"))
        process = subprocess.Popen(self.line(host, service), stdout=log, stderr=log)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)

    def log(self, host):
        return (self.folder / f"{host}.log").read_text()

    def python(self, host, service, code):
        line = self.line(host, service, "python", "-c", code)
        return subprocess.run(line, stdout=subprocess.PIPE, text=True, timeout=300).stdout


@pytest.fixture(scope="module")
def site(services, tmp_path_factory):
    with ExitStack() as stack:
        site = Site(services, tmp_path_factory.mktemp("site"), stack)
        try:
            site.add_space("hub")
            site.connect()
            subprocess.run(site.line("hub", "certificates", "openssl", "version"), check=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs ip, unshare, openssl and the right to make namespaces")
        subprocess.run(site.line("hub", "certificates"), check=True)
        for host in HOSTS:
            site.start(host, host if host in services else "worker")
        until(lambda: all("Registered to" in site.log(host) for host in "ab"), 120)
        yield site


def test_certificates_are_made_once_and_kept_private(site):
    folder = site.folder / "srv/certs/tls"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    subprocess.run(site.line("hub", "certificates"), check=True)
    assert before == {path.name: path.read_bytes() for path in folder.iterdir()}
    assert "ca.key" not in before
    assert not any(path.stat().st_mode & 0o077 for path in folder.iterdir())


def test_a_job_on_separate_hosts_gives_the_same_graph(site):
    code = """if True:
        import os, distmb, distributed
        from distmb.model.example import qoe_model
        table = qoe_model().sample(2000, seed=1)
        with distributed.Client() as client:
            network = distmb.submit(table).result()
            busy = client.run(lambda dask_worker: dask_worker.state.executed_count)
            print(sorted(worker.rsplit(":", 1)[0] for worker in busy if busy[worker]))
            print(set(client.run(os.getuid).values()))
        print(network.edges.equals(distmb.learn(table, threads=1).edges))
    """
    workers = [f"tls://{HOSTS[host]}" for host in "ab"]
    assert site.python("jupyter", "jupyter", code) == f"{workers}\n{{1000}}\nTrue\n"


def test_a_client_without_a_certificate_is_refused(site):
    code = """if True:
        import dask
        from distmb.runtime.cluster import connect
        connect.CONNECT_SECONDS = 1
        def attempt(address, **tls):
            with dask.config.set({f"distributed.comm.{key}": tls[key] for key in tls}):
                try:
                    with connect.connect(address):
                        print("accepted")
                except ValueError as error:
                    print(str(error).split(" at ")[0])
        attempt("tls://scheduler:8786")
        attempt("tls://scheduler:8786", **{"tls.client": {}, "require-encryption": False})
        attempt("tcp://scheduler:8786", **{"require-encryption": False})
    """
    answers = site.python("jupyter", "jupyter", code).splitlines()
    assert answers == ["accepted", *["cannot reach a Dask scheduler"] * 2]


def test_other_hosts_can_reach_only_the_tls_ports(site):
    def exposed(host):
        command = ["ip", "netns", "exec", site.space(host), "ss", "-Hltn"]
        addresses = [row.split()[3] for row in subprocess.getoutput(" ".join(command)).splitlines()]
        return {each.rpartition(":")[2] for each in addresses if not each.startswith("127.0.0.1:")}

    assert exposed("scheduler") == {"8786"}
    assert exposed("a") == set(re.findall(rf"tls://{HOSTS['a']}:(\d+)", site.log("a")))


def test_jupyter_needs_its_token(site):
    token = until(
        lambda: re.search(r"127.0.0.1:8888/lab\?token=(\w{32,})", site.log("jupyter")), 120
    )
    code = f"""if True:
        from http.client import HTTPConnection
        for query in ("", "?token={token[1]}"):
            server = HTTPConnection("jupyter", 8888)
            server.request("GET", "/api/contents" + query)
            print(server.getresponse().status)
    """
    assert site.python("a", "worker", code).split() == ["403", "200"]
