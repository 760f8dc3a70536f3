"""Timings beside plain PyTorch. Only ratios taken in one run count."""
