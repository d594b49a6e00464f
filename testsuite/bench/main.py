# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs each benchmark beside its baseline. doc/development.md has the methods."""

import argparse
import signal
import sys
from pathlib import Path

import chart
import controller
import hashing
import memory
import reuse
import scaling
import steps
import throughput
from results import Figure, as_json, as_table
from sandbox import BenchError

BENCHMARKS = {
    "step": steps.measure,
    "empty": throughput.measure_empty_jobs,
    "sharing": throughput.measure_sharing,
    "reuse": reuse.measure,
    "affinity": reuse.measure_affinity,
    "cycles": controller.measure_cycles,
    "scaling": scaling.measure,
    "memory": memory.measure,
    "inspect": hashing.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__, allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="benchmarks:\n" + "\n".join(f"  {name:9}{measure.__doc__}"
                                           for name, measure in BENCHMARKS.items()))
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help="all if none is named")
    parser.add_argument("--json", action="store_true", help="print JSON, with every pair")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw an .svg or a .png")
    parser.add_argument("--quick", action="store_true",
                        help="use tiny sizes: it shows that they run, and its figures mean nothing")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark '{name}'; they are {', '.join(BENCHMARKS)}")
    if arguments.chart and arguments.chart.suffix not in (".svg", ".png"):
        parser.error(f"--chart takes an .svg or a .png, not '{arguments.chart}'")
    if arguments.chart and not arguments.chart.parent.is_dir():
        parser.error(f"there is no folder '{arguments.chart.parent}' for the chart")
    return arguments


def main() -> int:
    """A missed target is a result. Only a benchmark that broke off is a failure."""
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Sandboxes go down either way.
    figures: list[Figure] = []
    status = 0
    for name in arguments.names or BENCHMARKS:
        print(f"== {name}", file=sys.stderr)
        try:
            figures.extend(BENCHMARKS[name](arguments.quick))
        except BenchError as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            status = 1
        except KeyboardInterrupt:
            status = 130
            break
    print(as_json(figures) if arguments.json else as_table(figures), flush=True)
    if arguments.chart:
        chart.draw(figures, arguments.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
