"""Every feature through its interface, on a small job and on one ten times as large."""
