"""`hyperghost render`: from records to the tables, figures and PDFs in paper/."""

from argparse import ArgumentParser, Namespace

from hyperghost.commands import add_project
from hyperghost.files import write_bytes


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(args: Namespace) -> None:
    from hyperghost.analysis import Results
    from hyperghost.report.outputs import leftovers, outputs
    from hyperghost.report.pdf import compile_pdf, sources

    project = args.project
    files = outputs(Results(project))
    pdfs = sources(project.paper)
    # A PDF that fails to compile must not live on beside newer tables.
    for path in [*leftovers(project, files), *pdfs]:
        path.unlink(missing_ok=True)
    for path, content in files.items():
        write_bytes(path, content)
    for path, source in pdfs.items():
        write_bytes(path, compile_pdf(source, project.paper))
        print(f"wrote {path}")
