import re
from pathlib import Path

TESTS = Path(__file__).parent


def test_every_limit_in_the_docs_names_a_test_that_exists():
    page = (TESTS.parent / "docs" / "limits.md").read_text(encoding="utf-8")
    for row in re.findall(r"(?m)^\| (?!What|Format).*", page):
        named = re.findall(r"`([\w/]+\.py)(?:::(\w+))?`", row)
        assert named, row
        for file, test in named:
            assert f"def {test or 'test_'}" in (TESTS / file).read_text(encoding="utf-8"), row
