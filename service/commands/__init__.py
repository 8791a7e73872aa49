"""One plain function per command. Each imports what is heavy only when it runs."""
