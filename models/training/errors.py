class TrainingError(Exception):
    """The data or the options cannot be used, or the result cannot be trusted. No bundle was written."""
