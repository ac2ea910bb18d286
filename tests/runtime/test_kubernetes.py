"""cluster/kubernetes.yaml without Kubernetes: its own commands and settings, on loopback."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml
from rig import spawned
from toys import until

FOLDER = Path(__file__).parents[2] / "cluster"
CLUSTER, POLICY = yaml.safe_load_all((FOLDER / "kubernetes.yaml").read_text())
[SCHEDULER] = CLUSTER["spec"]["scheduler"]["spec"]["containers"]
[WORKER] = CLUSTER["spec"]["worker"]["spec"]["containers"]


def test_the_operator_finds_the_http_port_and_no_one_else_may_reach_it():
    service = CLUSTER["spec"]["scheduler"]["service"]
    ports = {port["name"]: port["containerPort"] for port in SCHEDULER["ports"]}
    assert {port["name"]: ports[port["targetPort"]] for port in service["ports"]} == ports
    assert f":{ports['http-dashboard']}" in SCHEDULER["args"]
    assert POLICY["spec"]["podSelector"]["matchLabels"] == service["selector"]
    open_to_all = [rule["ports"] for rule in POLICY["spec"]["ingress"] if "from" not in rule]
    assert open_to_all == [[{"port": ports["tcp-comm"]}]]


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_operators_request_retires_a_worker(tmp_path, monkeypatch):
    def ask(method, path, body=None):
        with suppress(ConnectionError):
            server = HTTPConnection("127.0.0.1", http_port)
            server.request(method, path, body)
            response = server.getresponse()
            return json.load(response) if response.status == 200 else response.status

    def start(container, *more):
        arguments = [local.get(argument, argument) for argument in container["args"]]
        return spawned("-m", *arguments, "--host", "127.0.0.1", *more, stderr=subprocess.DEVNULL)

    tls = tmp_path / "tls"
    subprocess.run(["sh", FOLDER / "make-certificates.sh", tls], check=True, capture_output=True)
    for variable in SCHEDULER["env"]:
        monkeypatch.setenv(variable["name"], variable["value"].replace("/tls/", f"{tls}/"))
    port, http_port = free_ports(2)
    local = {
        ":8787": f"127.0.0.1:{http_port}",
        "tls://distmb-scheduler:8786": f"tls://127.0.0.1:{port}",
        "$(DASK_WORKER_NAME)": "worker-1",
    }
    with start(SCHEDULER, "--port", str(port)), start(WORKER, "--no-nanny"):
        until(lambda: (ask("GET", "/api/v1/get_workers") or {}).get("num_workers"))
        retired = ask("POST", "/api/v1/retire_workers", json.dumps({"n": 1}))
        assert [worker["name"] for worker in retired.values()] == ["worker-1"]
        assert ask("GET", "/info/main/workers.html") == 404
