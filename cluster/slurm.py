"""Learn a network on SLURM: python slurm.py DATA OUTPUT. Needs dask-jobqueue.

Make the certificates first, on a disk that the nodes share: sh make-certificates.sh ~/distmb-tls
"""

import sys
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Client, Security

import distmb

data, output = sys.argv[1:]
tls = Path.home() / "distmb-tls"
security = Security(
    require_encryption=True,
    tls_ca_file=str(tls / "ca.pem"),
    **{
        f"tls_{role}_{kind}": str(tls / f"{role}.{extension}")
        for role in ("scheduler", "worker", "client")
        for kind, extension in (("cert", "pem"), ("key", "key"))
    },
)
http = "127.0.0.1:0"  # Dask's HTTP pages have no TLS or login.
cluster = SLURMCluster(
    cores=16,
    processes=1,  # The threads of a process share one copy of the table.
    memory="32GB",
    walltime="04:00:00",
    security=security,
    scheduler_options={"dashboard_address": http},
    worker_extra_args=["--lifetime", "230m", "--dashboard-address", http],
)
with cluster, Client(cluster, security=security) as client:
    cluster.scale(jobs=8)  # The run begins with the first, and the others join from the queue.
    distmb.learn(data, client=client, checkpoint=f"{output}.checkpoint").save(output)
