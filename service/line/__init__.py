"""The running line: its processes, and the way of a frame through them."""
