"""Adds up the JUnit reports in some folders, and fails if any test did or none ran.

A file NAME.failed marks a step that failed. It counts as one failure unless NAME.xml shows some.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case):
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def count(folder, name):
    report = folder / f"{name}.xml"
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
    counts = Counter(map(outcome, cases))
    if (folder / f"{name}.failed").exists():
        print(f"failed: {folder / name}")
        counts["failed"] = max(counts["failed"], 1)
    return counts


total = Counter()
for folder in map(Path, sys.argv[1:]):
    for name in sorted({file.stem for file in folder.glob("*")}):
        total += count(folder, name)
print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
sys.exit(total["failed"] > 0 or total["passed"] == 0)
