"""Run the benchmarks: `python -m tests.benchmarks [GROUP...]`. Each figure is a ratio to a baseline of this run."""

import subprocess
import sys
from importlib import import_module

import pytest

from tests.benchmarks.common import Figure

GROUPS = ("app", "scaling", "headless", "ssh", "servers", "claude")


def show(figure):
    ratio = figure.value / figure.baseline
    verdict = "" if figure.target is None else f"{'met' if ratio <= figure.target else 'MISSED'} ({figure.target:g})"
    scale = 1000 if figure.unit == "ms" else 1
    value, baseline = (
        f"{number * scale:,.{(number * scale < 100) + (number * scale < 1)}f} {figure.unit}" for number in figure[1:3]
    )
    print(f"| {figure.name} | {value} | {baseline}, {figure.baseline_name} | {ratio:.2f} | {verdict} |", flush=True)


def main(groups):
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"No such group: {', '.join(unknown)}. Groups: {', '.join(GROUPS)}.")
    subprocess.run([sys.executable, "-m", "compileall", "-q", *import_module("ttyl").__path__], check=True)
    print("| Figure | ttyl | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for group in groups or GROUPS:
        try:
            for row in import_module(f"tests.benchmarks.{group}").measure():
                show(Figure(*row))
        except pytest.skip.Exception as why:
            print(f"| {group}: skipped, {why} | | | | |")


main(sys.argv[1:])
