"""Real system parts that tests rely on."""

import os
import shutil

import pytest

ON_CI = bool(os.environ.get("CI"))


def missing(why):
    """Skip for want of a system part. CI installs them all, so there it is a failure."""
    (pytest.fail if ON_CI else pytest.skip)(why)


def need(program):
    """The path of an installed program."""
    return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing(f"{program} is not installed")
