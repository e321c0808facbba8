#!/usr/bin/env python3
"""Prints the licence notices of every crate that a package links: notices.py PACKAGE."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NOTICE_NAMES = ("license", "licence", "copying", "copyright", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def notices_in(folder: Path) -> list[str]:
    """Fonts and C libraries have notices of their own, deeper in their crates."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".rs"]
    return [path.read_text(errors="replace").strip() for path in files if path.name.lower().startswith(NOTICE_NAMES)]


def main(package: str) -> None:
    tree = cargo("tree", "--package", package, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates_by_notice = defaultdict(list)
    print("shardlab includes these crates. Their notices follow.\n")
    for crate in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        if crate["source"] is None or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        authors = ", ".join(crate["authors"]) or "its authors"
        print(f"{crate['name']} {crate['version']}, by {authors}: {crate['license']}")
        for notice in notices_in(Path(crate["manifest_path"]).parent):
            crates_by_notice[notice].append(crate["name"])
    for notice, names in crates_by_notice.items():
        print(f"\n{'=' * 80}\n{', '.join(sorted(set(names)))}\n\n{notice}")


if __name__ == "__main__":
    main(sys.argv[1])
