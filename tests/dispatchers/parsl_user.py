# SPDX-License-Identifier: GPL-2.0-or-later
"""parsl_user.py LABEL: a user of Parsl, with one block.

It computes once for each line of standard input.
"""

import sys

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import SlurmProvider


@parsl.python_app
def square_in_job(number):
    import os

    return number * number, os.environ["SLURM_JOB_ID"]


executor = HighThroughputExecutor(
    label=sys.argv[1],
    address="127.0.0.1",
    max_workers_per_node=1,
    provider=SlurmProvider(init_blocks=1, max_blocks=1, exclusive=False, cmd_timeout=300),
)
with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=1)):
    for _ in sys.stdin:
        square, job = square_in_job(12).result()
        print(f"{square} from job {job}", flush=True)
