"""Prints the tables of some tasks."""

import argparse
import os
import warnings
from pathlib import Path

from bench.generative import chat, speak, transcribe
from bench.generative.comparison import tables

TASKS = {"chat": chat.compare, "transcribe": transcribe.compare, "speak": speak.compare}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--threads", default="1")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    comparisons = [
        comparison
        for task in arguments.tasks
        for threads in map(int, arguments.threads.split(","))
        for comparison in TASKS[task](threads, arguments.rounds)
    ]
    arguments.output.write_text(tables(comparisons))


main()
