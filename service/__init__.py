"""Findings to people: supervisor, tracking, store, API and command line."""

import atexit
import gc

atexit.register(gc.freeze)  # or each process sweeps all its objects several times on its way out
