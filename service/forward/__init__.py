"""Forwarding to the plant's PostgreSQL, as part of the running station."""
