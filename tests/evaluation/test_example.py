import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.slow
def test_documented_script_runs_without_django_and_prints_the_documented_output(tmp_path):
    manual = (ROOT / "docs" / "evaluation.md").read_text()
    script, expected = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", manual, re.S).groups()
    no_django = "import sys; sys.modules['django'] = None\n"
    process = subprocess.run(
        [sys.executable, "-c", no_django + script], cwd=ROOT, capture_output=True, text=True
    )
    assert process.stdout == expected, process.stderr
