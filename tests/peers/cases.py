"""What the tests in this folder share: running the program, and reporting cases as CMocka does."""

import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "data"


class SkipError(Exception):
    pass


def barecuda(*words, cwd=None):
    done = subprocess.run([os.environ["BARECUDA"], *map(str, words)], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done


def run(cases):
    """Calls each of `cases`, a mapping from names to functions, with a scratch folder, and exits."""
    outcomes = []
    for name, case in cases.items():
        print(f"[ RUN      ] {name}", flush=True)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                case(Path(scratch))
            outcomes.append("OK")
        except SkipError as why:
            print(why)
            outcomes.append("SKIPPED")
        except Exception:
            traceback.print_exc(file=sys.stdout)
            outcomes.append("FAILED")
        print(f"[{outcomes[-1]:>9} ] {name}", flush=True)
    sys.exit(1 if "FAILED" in outcomes else 0 if "OK" in outcomes else 77)
