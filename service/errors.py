"""Errors that a user can mend, as opposed to faults in the program."""

PACKAGES = ("acquisition", "models", "service")


class ServiceError(Exception):
    """The service cannot start or did not run. The message says why and what to do."""


def is_for_users(error: Exception) -> bool:
    """Every error class that the project defines is worded for users, and needs no traceback.

    Asking for its package spares the command line the heavy imports that naming each class would take.
    """
    return type(error).__module__.partition(".")[0] in PACKAGES
