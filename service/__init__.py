"""Findings to people: supervisor, tracking, store, API and command line."""
