"""Every stage's result, to the bit. checksums.py has the cases."""

import re
from collections import Counter

import pytest
from checksums import ADVICE, CASES, ROOT, checksum_of, read_table

STORED = read_table()


@pytest.mark.parametrize("case", CASES)
def test_the_result_keeps_its_bits(case):
    assert checksum_of(case) == STORED.get(case), ADVICE


def test_the_table_has_every_stage_and_example_job():
    assert list(STORED) == CASES, ADVICE
    ops = re.findall(r"^## (\w+)$", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)
    jobs = [f"jobs/{path.name}" for path in (ROOT / "jobs").glob("*.toml")]
    assert {re.split("[ ;]", case)[0] for case in CASES} == {"convert", *ops, *jobs}


def test_every_case_has_a_result_of_its_own():
    """A stage or key that changes nothing on its mesh pins nothing."""
    counts = Counter(STORED.values())
    assert [case for case, checksum in STORED.items() if counts[checksum] > 1] == []
