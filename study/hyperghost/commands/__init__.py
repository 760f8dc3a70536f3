"""One module a subcommand. Import heavy libraries inside `run`, so that `--help` stays quick."""

from argparse import ArgumentParser
from pathlib import Path

from hyperghost.project import Project


def add_project(parser: ArgumentParser) -> None:
    """Add `--root`, which sets `args.project`."""
    parser.add_argument(
        "--root",
        dest="project",
        type=lambda text: Project(Path(text).resolve()),
        default=".",
        metavar="FOLDER",
        help="the folder that holds pipelines/ and results/ (default: this one)",
    )
