import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def jdk17():
    """The bin folder of a JDK 17: OOPSIEVE_JDK17, or the one on PATH."""
    home = os.environ.get("OOPSIEVE_JDK17")
    javac = shutil.which("javac", path=str(Path(home, "bin")) if home else None)
    if javac and subprocess.run([javac, "-version"], capture_output=True).stdout.startswith(b"javac 17"):
        return Path(javac).resolve().parent
    reason = "needs JDK 17: put it on PATH, or set OOPSIEVE_JDK17 to its home"
    (pytest.fail if os.environ.get("OOPSIEVE_REQUIRE_JDK") else pytest.skip)(reason)
