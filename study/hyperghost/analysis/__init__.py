"""From records to data frames, intervals and tests."""

from hyperghost.analysis.results import Results, load_results

__all__ = ["Results", "load_results"]
