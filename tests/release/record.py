"""Records a release: python -m tests.release.record COMMIT

It unpacks the commit, and runs recording.py there, with that commit's own operator, sandbox and test support.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release.fixtures import HERE

ROOT = HERE.parents[1]


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def record(commit):
    name = git("rev-parse", "--verify", f"{commit}^{{commit}}").decode()[:7]
    with TemporaryDirectory() as tree:
        subprocess.run(["tar", "-x", "-C", tree], input=git("archive", name), check=True)
        there = Path(tree, HERE.relative_to(ROOT))
        there.mkdir(exist_ok=True)
        for module in HERE.glob("*.py"):
            shutil.copy(module, there)
        if status := subprocess.run(
            [sys.executable, "-m", "pytest", "-x", there / "recording.py"], cwd=tree
        ).returncode:
            sys.exit(status)
        shutil.rmtree(HERE / name, ignore_errors=True)
        shutil.copytree(there / "recorded", HERE / name)
    print(f"Recorded in {HERE / name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Record a release's interface and stored state as test fixtures.")
    parser.add_argument("commit")
    record(parser.parse_args().commit)
