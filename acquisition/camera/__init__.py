"""GenICam cameras. `settings` is light; `source` loads harvesters and belongs in the camera's own process."""
