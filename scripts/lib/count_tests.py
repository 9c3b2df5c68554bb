"""Counts the CMocka cases in Meson's JSON test logs, and fails unless some passed and none failed."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

CASE_START = "[ RUN      ]"
CASE_END = re.compile(r"\[ +(OK|SKIPPED|FAILED) +\]")
OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped", "SKIPPED": "skipped"}


def count_program(result: str, output: str) -> Counter[str]:
    """A program without cases counts as one, and so does a failure outside its cases, such as a leak."""
    counts: Counter[str] = Counter()
    for case in output.split(CASE_START)[1:]:
        end = CASE_END.search(case)
        counts[OUTCOMES.get(end[1], "failed") if end else "failed"] += 1
    outcome = OUTCOMES.get(result, "failed")
    if not counts or (outcome == "failed" and not counts["failed"]):
        counts[outcome] += 1
    return counts


def main() -> int:
    counts: Counter[str] = Counter()
    for log in map(Path, sys.argv[1:]):
        lines = log.read_text(encoding="utf-8").splitlines() if log.exists() else []
        if not lines:
            print(f"{log}: no test ran", file=sys.stderr)
            counts["failed"] += 1
        for program in map(json.loads, lines):
            counts += count_program(program["result"], program.get("stdout") or "")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
