"""Fills the wheel with what `make python` builds."""

import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = "build/wheel"


class MakeHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A newer compiler's warnings must not stop an installation.
        flags = [f"BUILD={BUILD}", f"PYTHON={sys.executable}", "CFLAGS=-g0 -Wno-error", "LDFLAGS=-s"]
        if subprocess.run(["make", "python", *flags], cwd=self.root, check=False).returncode:
            sys.exit("sd could not be built. On Debian or Ubuntu, `make deps` in its source installs what it needs.")
        build_data["force_include"][str(Path(self.root, BUILD, "python", "sd"))] = "sd"
        build_data["pure_python"] = False
        build_data["tag"] = "cp311-abi3-" + sysconfig.get_platform().replace("-", "_")
