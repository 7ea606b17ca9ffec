"""Holds the includes of the files given to the table in `layers`."""

import re
import sys
from pathlib import Path


def expand(pattern: str) -> list[str]:
    return [f"{path}/" for path in Path().glob(pattern) if path.is_dir()]


def read_table() -> dict[str, set[str]]:
    """For each folder, all the folders that it may include."""
    allowed: dict[str, set[str]] = {}
    for line in Path(__file__).with_name("layers").read_text().splitlines():
        if words := line.partition("#")[0].split():
            below = [name for word in words[1:] for name in expand(word)]
            if unknown := set(below) - allowed.keys():
                sys.exit(f"{words[0]} names {unknown}, which must stand above it")
            for folder in expand(words[0]):
                allowed[folder] = {folder}.union(*(allowed[name] for name in below))
    return allowed


def main() -> None:
    allowed = read_table()

    def folder_of(path: str) -> str:
        return max((name for name in allowed if path.startswith(name)), key=len, default="")

    faults = [
        f"{path} may not include {included}"
        for path in sys.argv[1:]
        for included in re.findall(r'^#include "(.*)"', Path(path).read_text(), re.MULTILINE)
        if folder_of(included) not in allowed.get(folder_of(path), ())
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
