import os
import time
from argparse import ArgumentParser, Namespace

from hyperghost.commands import add_device, add_project, positive


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("studies", nargs="*", metavar="STUDY", help="default: all, in their order")
    add_project(parser)
    add_device(parser)
    parser.add_argument(
        "--minutes", type=positive(float), default=float("inf"), help="stop after this long"
    )
    parser.add_argument(
        "--seeds",
        type=positive(int),
        default=0,
        help="train this many seeds, ahead of raising the number that a study declares",
    )
    parser.add_argument(
        "--workers",
        type=positive(int),
        default=os.environ.get("HYPERGHOST_WORKERS"),
        help="processes or SLURM jobs (default: HYPERGHOST_WORKERS, or one a GPU, or one a core)",
    )
    parser.add_argument(
        "--slurm",
        metavar="PARTITION",
        default=os.environ.get("HYPERGHOST_SLURM"),
        help="run the workers as SLURM jobs (default: HYPERGHOST_SLURM)",
    )
    parser.add_argument(
        "--compile", action="store_true", help="use torch.compile, which pays on long GPU trials"
    )


def run(args: Namespace) -> None:
    deadline = time.time() + 60 * args.minutes
    from hyperghost.running import runner
    from hyperghost.running.worker import Orders

    orders = Orders(
        args.project,
        tuple(args.studies),
        deadline=deadline,
        compiled=args.compile,
        seeds=args.seeds,
    )
    runner.run(orders, args.device, args.workers, args.slurm)
