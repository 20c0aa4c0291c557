"""Runs the matrix, and exits 1 if any difference is unexplained."""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.differential.matrix import subjects
from tests.differential.recording import recorded_before
from tests.differential.trial import judge


def main():
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="FLAVOUR[/FEATURE[/LINE[/TRANSPORT]]], with * for any text")
    parser.add_argument("--pack", type=int, default=20, help="features to a server; with 1, none can help another")
    parser.add_argument("--seed", type=int, default=0, help="decides which features share a server")
    parser.add_argument("--keep", type=Path, help="leave each server, before and after, in this folder")
    parser.add_argument("--show", action="store_true", help="print what the old SDK said, and flagged differences")
    options = parser.parse_args()
    verdicts, features, compared = Counter(), set(), 0
    with tempfile.TemporaryDirectory() as scratch:
        for subject in subjects(options.patterns, pack=options.pack, seed=options.seed):
            folder = (options.keep or Path(scratch)).resolve() / str(subject).replace("/", "-")
            shutil.rmtree(folder, ignore_errors=True)
            result = judge(subject, folder)
            notes = result.notes if options.show or not result.is_right else []
            if options.show and result.compared:
                before = recorded_before(subject, folder / "before")
                notes = [f"was {label}: {json.dumps(reply)[:600]}" for label, reply in before.items()] + notes
            print(f"{result.verdict:12} {subject}", *notes, sep="\n    ", flush=True)
            verdicts[result.verdict] += 1
            features |= {(subject.flavour.name, each.name) for each in subject.features}
            compared += result.compared
    print(f"{len(features)} features, {verdicts.total()} servers, {compared} replies compared:", dict(verdicts))
    return 0 if verdicts and all(verdict.islower() for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
