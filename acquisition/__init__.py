"""Pixels in: the frame, and its sources."""
