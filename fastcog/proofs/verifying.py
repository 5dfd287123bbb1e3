"""`verify`: look for a start that fails, and then for a proof that there is none."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import cpu_count

from fastcog_kernels.cpu.kernel import compile_seconds

from ..base.arguments import typed
from ..base.files import PathLike
from ..base.inputs import MAX_JOBS, MAX_STEPS, InputError, count, normalise, number, unknown
from ..engine.simulator import work_seconds
from ..engine.trials import MAX_START
from ..policies.policy import Policy, open_policy, world_of
from ..tasks.builtin import is_built_in
from ..tasks.conditions import ends_of
from ..tasks.declarations import starts as starts_of
from ..tasks.task import Task
from . import certificates, proving
from .claims import Claim, Unprovable
from .closed_loop import test_box
from .falsifying import LONG_TRIALS, Falsifier, usual_steps
from .proving import Hopeless, Means, OverBudget, Proof
from .verification import FAILS, PROVED, UNKNOWN, Ranges, Verification

SECONDS, MEGABYTES = 120.0, 2000
RESIDENT = 400  # megabytes that Python and the kernels take
PROOF_SHARE = 0.7  # of the time. The rest is for a longer search, and for a smaller box
LONGER = 4  # the longest search takes this many times the steps of the first


@typed
def verify(
    policy: Policy | PathLike,
    *,
    starts: Mapping[str, Any] | None = None,
    steps: int | None = None,
    goal: bool = False,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    check: PathLike | None = None,
    max_seconds: float = SECONDS,
    max_megabytes: int = MEGABYTES,
    jobs: int | None = None,
    task: str | Task | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification:
    """Prove that no trial reaches a terminal state or breaks a constraint, or find one that does.

    Args:
        policy: A policy, or the path of its file.
        starts: For some variables, a `(low, high)`, "LOW:HIGH" or a number, in place of their test
            starts. The command calls this `--from`.
        steps: Claim only so many steps. By default the claim is for all time.
        goal: A terminal state is the goal, and every trial must reach one within `steps`.
        settings: Changes to the parameters and conditions that the policy was learned under.
        out: Where to store the certificate, if the verdict is "proved".
        check: A certificate to check, in place of a search. It holds its own claim.
        max_seconds, max_megabytes: The budget. Compilation is not counted.
        jobs: The number of threads. By default there is one for each core.
        task: The policy's task, where it is not built in.
        progress: Called many times a second with what is being done. It may raise to stop that.

    Returns:
        A `Verification`.

    Example:
        >>> halves = fastcog.Hyperplane(weights=[-1.76, -1.0])
        >>> policy = fastcog.Policy(task="puck", partition=halves, action=[0, 1])
        >>> fastcog.verify(policy, starts={"x": (-0.15, 0.15), "v": (-0.15, 0.15)}).verdict
        'proved'
    """
    began, compiled_before = work_seconds(), compile_seconds()
    if not (seconds := number("`max_seconds=`", max_seconds)) > 0:
        raise InputError(f"`max_seconds=` must be above 0, not {max_seconds}")
    memory = count("`max_megabytes=`", max_megabytes, RESIDENT + 100, 2**24)
    threads = count("jobs", cpu_count() if jobs is None else jobs, 1, MAX_JOBS)
    if check is not None and (starts or steps is not None or goal or settings or out is not None):
        raise InputError("a certificate holds its own claim, so `check=` takes no other")
    if out is not None:
        certificates.check_place(out)
    policy, task = open_policy(policy, task)
    means = means_of(seconds, memory, threads, progress)
    if check is None:
        found = _decided(*claim_of(policy, task, starts, steps, goal, settings), means)
    else:
        found = _checked(certificates.load(check, policy, task), means)
    if out is not None and found.verdict == PROVED:
        found.save(out)
    compiling = compile_seconds() - compiled_before
    return replace(found, seconds=work_seconds() - began, compile_seconds=compiling)


def means_of(seconds: float, megabytes: int, jobs: int, progress: Callable | None) -> Means:
    memory = (megabytes - RESIDENT) * 10**6
    return Means(work_seconds() + seconds, memory, jobs, progress or (lambda text: None))


def claim_of(
    policy: Policy,
    task: Task,
    starts: Mapping[str, Any] | None = None,
    steps: int | None = None,
    goal: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> tuple[Claim, Ranges]:
    """The claim's box is empty unless every variable has a range."""
    check_restorable(task)
    if goal and steps is None:
        raise InputError("`goal=` needs `steps=`: how soon every trial must reach it")
    steps = None if steps is None else count("steps", steps, 1, MAX_STEPS)
    claim = Claim(policy, task, world_of(policy, task, settings), (), steps, bool(goal))
    box = starts_of(task)[1]
    if callable(box):
        box = test_box(claim) if is_built_in(task) else None
    given = dict(zip(task.variables, box or (), strict=False)) | _typed_ranges(task, starts or {})
    ranges = {name: given[name] for name in task.variables if name in given}
    if len(ranges) == task.state_size:
        claim = claim._replace(starts=tuple(ranges.values()))
    return claim, ranges


def check_restorable(task: Task) -> None:
    if not task.restorable:
        raise InputError(f"{task.name} cannot be started at a state, so it cannot be verified")


def _typed_ranges(task: Task, typed: Mapping[str, Any]) -> Ranges:
    names, ranges = {normalise(name): name for name in task.variables}, {}
    for key, value in typed.items():
        name = key if key in task.variables else names.get(normalise(key))
        if name is None:
            raise unknown("state variable", key, task.variables)
        if name in ranges:
            raise InputError(f"the start of {name} is given twice")
        ranges[name] = ends_of(name, value)
        if max(map(abs, ranges[name])) > MAX_START:
            raise InputError(f"the start of {name} must be within ±{MAX_START:g}")
    return ranges


def _decided(claim: Claim, ranges: Ranges, means: Means) -> Verification:
    falsifier = Falsifier(claim, ranges, lambda: means.report("looking for a failure"))
    falsifier.search(usual_steps(claim), means.share(1 - PROOF_SHARE))
    return concluded(falsifier, means)


def concluded(falsifier: Falsifier, means: Means, search_on: bool = True) -> Verification:
    """Go on from a search for a failure to the verdict."""
    claim, proof, stuck = falsifier.claim, None, None
    if not falsifier.failure:
        try:
            return _verdict(PROVED, claim, falsifier, proof=_proof(falsifier, means))
        except Unprovable as reason:
            stuck = reason
    hopeful = stuck and not isinstance(stuck, Hopeless)
    if stuck and search_on:
        if hopeful and (suspects := list(proving.suspects(claim, means.share(0.1)))):
            falsifier.try_starts(np.array(suspects), means)
        falsifier.run_long(LONGER * usual_steps(claim) // LONG_TRIALS, means.share(0.5))
    if falsifier.failure:
        return _verdict(FAILS, claim, falsifier)
    proof = proving.largest_box(claim, means) if hopeful else None
    return _verdict(UNKNOWN, claim, falsifier, proof, stuck)


def _proof(falsifier: Falsifier, means: Means) -> Proof:
    missing = ", ".join(name for name in falsifier.task.variables if name not in falsifier.ranges)
    if missing and falsifier.task.compiled:  # for any other task, ranges would not help
        raise Hopeless(f"a function draws the starts, so a proof needs `starts=` for {missing}")
    return proving.prove(falsifier.claim, means.share(PROOF_SHARE))


def _checked(proof: Proof, means: Means) -> Verification:
    try:
        proving.check(proof, means)
    except Unprovable as stuck:
        outcome = "was not checked" if isinstance(stuck, OverBudget) else "is refused"
        refusal = Unprovable(f"the certificate {outcome}: {stuck}", stuck.state)
        return _verdict(UNKNOWN, proof.claim, stuck=refusal)
    return _verdict(PROVED, proof.claim, proof=proof)


def _verdict(
    verdict: str,
    claim: Claim,
    search: Falsifier | None = None,
    proof: Proof | None = None,
    stuck: Unprovable | None = None,
) -> Verification:
    names = claim.task.variables
    fields: dict[str, Any] = {"reason": str(stuck or claim)}
    fields["starts"] = search.ranges if search else dict(zip(names, claim.starts, strict=True))
    if search:
        ends = zip(search.least.tolist(), search.greatest.tolist(), strict=True)
        fields |= {"trials": search.tried, "total_steps": search.steps}
        fields["extremes"] = dict(zip(names, ends, strict=True))
    if search and (failure := search.failure):
        fields |= failure._asdict()
    if proof:
        fields |= {"proved_starts": dict(zip(names, proof.claim.starts, strict=True))}
        fields |= {"cells": proof.cells, "_proof": proof}
    if stuck and stuck.state is not None:
        variables = *names, *claim.world.conditions.ranges
        fields["stuck"] = dict(zip(variables, stuck.state.tolist(), strict=False))
    return Verification(verdict, steps=claim.steps, conditions=_conditions(claim), **fields)


def _conditions(claim: Claim) -> str:
    """A claim that leaves out the policy's own delay or ranges must not pass for one with them."""
    claimed = claim.world.described(claim.task)
    learned = world_of(claim.policy, claim.task).described(claim.task)
    if learned in ("", claimed):
        return claimed
    return f"{claimed or 'as the task has them'}, though the policy was learned under {learned}"
