#!/usr/bin/env python3
"""Runs the package beside this file; `--help` says what it does."""

import sys

from nests.command import main

if __name__ == "__main__":
    sys.exit(main())
