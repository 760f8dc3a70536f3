"""Timing rivals that need processes of their own, for their threads, allocator or compiler."""

import multiprocessing
import statistics
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection

import torch

from hyperghost.benchmarks.timing import Row, clock, rows
from hyperghost.errors import HyperghostError

_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Rival:
    """`prepare` returns the work to time. Each of the `processes` does it at the same time."""

    prepare: Callable[[], Callable[[], object]]
    scale: float
    """The whole job takes this many times as long."""
    processes: int = 1
    target: float | None = None


def _serve(rival: Rival, device: torch.device, pipe: Connection) -> None:
    work = rival.prepare()
    again = True
    while again:
        start = clock(device)
        work()
        pipe.send(clock(device) - start)
        again = pipe.recv()


def contest(
    work: str, rivals: Mapping[str, Rival], device: torch.device, repeats: int
) -> list[Row]:
    """All warm up together; then each is timed alone, in turn. The first is the baseline."""
    context = multiprocessing.get_context("spawn")
    pipes: dict[str, list[Connection]] = {name: [] for name in rivals}

    def slowest(name: str) -> float:
        try:
            return float(max(pipe.recv() for pipe in pipes[name]))
        except EOFError as error:
            raise HyperghostError(f"the benchmark of {name} failed") from error

    def timed(name: str) -> float:
        for pipe in pipes[name]:
            pipe.send(True)
        return slowest(name) * rivals[name].scale

    with ExitStack() as cleanup:
        for name, rival in rivals.items():
            for _ in range(rival.processes):
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(rival, device, theirs))
                process.start()
                cleanup.callback(process.kill)
                cleanup.callback(process.join, _GRACE_SECONDS)
                theirs.close()
                pipes[name].append(ours)
        for name in rivals:
            slowest(name)
        print(f"timing {work}", file=sys.stderr, flush=True)
        rounds = [{name: timed(name) for name in rivals} for _ in range(repeats)]
        for pipe in (pipe for own in pipes.values() for pipe in own):
            pipe.send(False)
    seconds = {name: statistics.median(r[name] for r in rounds) for name in rivals}
    return rows(work, seconds, {name: r.target for name, r in rivals.items() if r.target})
