"""How much work is missing, and how long it should take."""

from dataclasses import dataclass

import torch
from tqdm import tqdm

from hyperghost.running.queue import Queue
from hyperghost.training import machine

_FLOPS = {"cpu": 3e10, "cuda": 5e12}
"""A worker's pace, until records from the same hardware give a better figure."""


@dataclass(frozen=True)
class Backlog:
    ready: int
    waiting: int
    """Trials whose settings depend on a search."""
    cost: float

    @classmethod
    def of(cls, queue: Queue) -> "Backlog":
        plan = queue.plan
        ready = [slot.trial for slot in queue.missing()]
        waiting = [
            plan.drafts[c][0] for c in queue.waiting() for _ in range(plan.studies[c[0]].seeds)
        ]
        return cls(len(ready), len(waiting), sum(t.cost(plan.inputs) for t in ready + waiting))

    def describe(self, queue: Queue, device: torch.device, workers: int) -> str:
        hardware = machine.hardware(device)
        past = [
            (s.trial, s.record)
            for s in queue.plan.slots
            if s.record and s.record.hardware == hardware
        ]
        seconds = sum(record.seconds for _, record in past)
        work = sum(trial.cost(queue.plan.inputs) for trial, _ in past)
        pace = work / seconds if seconds else _FLOPS[device.type]
        waiting = f" ({self.waiting} of them wait for a search)" if self.waiting else ""
        return (
            f"{self.ready + self.waiting} trials are missing{waiting}: about "
            f"{tqdm.format_interval(self.cost / pace / workers)} with {workers} × {hardware}"
        )
