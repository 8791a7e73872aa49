"""Every kind of alarm, so that a mistyped filter is an error and does not read as all is well."""

from typing import Literal

Kind = Literal[
    # Camera and motion
    "source_down", "frames_lost", "lost", "incomplete", "no_frames", "encoder_slip", "between_frames",
    "motion_unknown", "between_views",
    # Picture
    "dark", "blank", "blinded", "defocused", "faint", "fouled", "covered", "no_mesh", "too_small",
    "wrong_size",
    "unreadable", "dimming", "focus_drift", "faint_wire", "lens_dirty", "detail_lost",
    "brightening", "score_drift",
    # Inspection
    "inspection_down", "over_budget", "net_error", "gpu_unused", "error", "watch_failed",
    "recipe_rolled_back", "recipe_file_edited", "recipe_stuck",
    # Machine
    "storage", "not_stored", "disk_low", "database_log", "database_new", "certificate", "clock_jumped",
    "restarted",
    # PLC
    "stop_requested", "plc_position", "modbus_down",
    # MQTT
    "mqtt_down", "mqtt_backlog", "mqtt_unsent",
    # The plant's database
    "forward_down", "forward_behind", "forward_refused", "forward_unsent", "forward_clock",
    # Product
    "running_defect", "repeating_defect", "lane_defects", "defect_density", "pitch_drift",
]  # fmt: skip
