"""Reads docker-compose.yaml with Compose itself, which needs no engine for that."""

import json
import shutil
import subprocess
from pathlib import Path

from threshold_core.runtime.programs import fetch

ROOT = Path(__file__).parents[1]


def compose_config(folder, *, secrets=True):
    shutil.copy(ROOT / "docker-compose.yaml", folder)
    if secrets:
        subprocess.run(["make", "--file", ROOT / "Makefile", ".env"], cwd=folder, check=True, capture_output=True)
    command = [fetch("docker-compose", 5) / "docker-compose", "--profile", "gpu", "config", "--format", "json"]
    ran = subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)
    return ran.stderr if ran.returncode else json.loads(ran.stdout)["services"]
