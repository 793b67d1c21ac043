# SPDX-License-Identifier: GPL-2.0-or-later
"""dask_user.py JOB_NAME [WORKER_OPTION...]: a user of Dask-jobqueue.

It obeys a command from each line of standard input: "scale N", "await N" workers, or "compute".
"""

import sys

from dask_jobqueue import SLURMCluster
from distributed import Client


def square_in_job(number):
    import os

    return number * number, os.environ["SLURM_JOB_ID"]


with SLURMCluster(
    job_name=sys.argv[1],
    cores=1,
    memory="2GB",
    job_directives_skip=["--mem"],  # the test's nodes declare none
    death_timeout=600,
    scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
    worker_extra_args=["--host", "127.0.0.1", "--no-dashboard", *sys.argv[2:]],
) as cluster, Client(cluster, timeout=300) as client:
    for line in sys.stdin:
        match line.split():
            case ["scale", jobs]:
                cluster.scale(jobs=int(jobs))
            case ["await", workers]:
                client.wait_for_workers(int(workers))
            case ["compute"]:
                square, job = client.submit(square_in_job, 12, pure=False).result()
                print(f"{square} from job {job}", flush=True)
