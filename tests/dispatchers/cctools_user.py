# SPDX-License-Identifier: GPL-2.0-or-later
"""cctools_user.py taskvine|work-queue: submits one worker with that system's script, and a task."""

import subprocess
import sys

from ndcctools import taskvine, work_queue

COMMAND = 'echo "$((12 * 12)) from job $SLURM_JOB_ID"'

if sys.argv[1] == "taskvine":
    manager, task = taskvine.Manager(port=0), taskvine.Task(COMMAND)
    submit = ["vine_submit_workers", "-T", "slurm"]
else:
    manager, task = work_queue.WorkQueue(port=0), work_queue.Task(COMMAND)
    submit = ["bash", "slurm_submit_workers"]  # it asks for sh, but submits nothing under dash

manager.submit(task)
subprocess.run([*submit, "--cores", "1", "127.0.0.1", str(manager.port), "1"], check=True)
while not manager.wait(5):
    pass
print(task.output)
