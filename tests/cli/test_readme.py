"""The README's first screen, run as it is written."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.processes import environment
from tests.support.servers import with_ports

ROOT = Path(__file__).parents[2]


def test_the_first_screen_ends_in_a_tag_and_a_correction(new_site, tmp_path):
    daemon = new_site.serve("--relay", f"maildir:{tmp_path}/Maildir")
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = with_ports(blocks[1] + blocks[2], {10025: daemon.ports["smtp"], 10027: daemon.ports["feedback"]})
    env = environment(FILTERD_CONFIG=str(new_site.config), no_proxy="*")
    said = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True).splitlines()
    assert "X-Spam-Flag: YES" in said
    assert [line.split()[0] for line in said[-2:]] == ["ham", "spam"]
