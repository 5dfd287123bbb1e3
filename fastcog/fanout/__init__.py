"""Many runs of any kind: seeds, threads or a Dask cluster, shards, storage and resuming.

Describe the runs with a `Job`, and hand it to `fan_out`:

    def run(policy, point, seed, pulse):   # call pulse() between slices: it raises to stop
        ...
        return Outcome(row={"solved": True, "score": 9.0}, curve={"steps": ..., "score": ...},
                       policy=learned)

    job = Job(kind="evaluate", task=task, run=partial(run, policy),
              identity={"settings": {"alpha": 0.5}, "partition": "..."},
              points=[{"gamma": 0.9}, {"gamma": 0.99}])
    results = fan_out(job, seeds=100, out="curves.h5")   # a fastcog.Results

`fastcog.cli.runs` has the matching options and progress bar for a command.
"""

from .engine import Tally, fan_out
from .job import Job, Outcome

__all__ = ["Job", "Outcome", "Tally", "fan_out"]
