# critical: mesh goes uninspected, or its records unstored. A line that stands still raises nothing.
groups:
  - name: wiresight
    rules:
      - alert: WiresightDown
        expr: up{job="wiresight"} == 0 or absent(up{job="wiresight"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The station does not answer. Check its service, and the scrape's token.
      - alert: WiresightNotReady
        expr: wiresight_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Frames would not be inspected and stored. /readyz says why.
      - alert: WiresightFault
        expr: wiresight_alarms_active{severity="fault"} > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The fault alarm {{ $labels.kind }} is active. /api/v1/alarms says what to do.
      - alert: WiresightWarning
        expr: wiresight_alarms_active{severity="warning"} > 0
        for: 5m
        annotations:
          summary: The warning {{ $labels.kind }} is active. /api/v1/alarms says what to do.
      - alert: WiresightQuality
        expr: wiresight_alarms_active{severity="quality"} > 0
        annotations:
          summary: "The mesh is off: {{ $labels.kind }}. /api/v1/alarms says where."
      - alert: WiresightMeshUninspected
        # Not increase(): the length falls when mesh is seen again, and that is no counter's reset.
        expr: wiresight_roll_uninspected_meters - min_over_time(wiresight_roll_uninspected_meters[10m]) > 0.01
        labels: {severity: warning}
        annotations:
          summary: Over 10 mm went uninspected in ten minutes. The roll's stretches say why.
      - alert: WiresightUnknownGap
        expr: wiresight_roll_unknown_gaps > min_over_time(wiresight_roll_unknown_gaps[10m])
        labels: {severity: warning}
        annotations:
          summary: The roll has a new gap of unknown length, so later positions are approximate.
      - alert: WiresightFramesLost
        expr: |
          rate(wiresight_frames_lost_total[5m])
            / (rate(wiresight_frames_lost_total[5m]) + rate(wiresight_frames_inspected_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of frames are lost. Check the network and the load.
      - alert: WiresightOverBudget
        expr: rate(wiresight_frames_over_budget_total[10m]) / rate(wiresight_frames_inspected_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of frames take longer than the budget. Check the load.
      - alert: WiresightRestarting
        expr: increase(wiresight_restarts_total[30m]) > 3 or changes(wiresight_process_start_time_seconds{process="main"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.process }} process keeps restarting. The log says why.
      - alert: WiresightDatabaseAway
        expr: wiresight_database_readable == 0 or wiresight_storage_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Records cannot be read or stored. Check the disk, and what else has the database open.
      - alert: WiresightNotForwarding
        expr: wiresight_forward_behind_seconds > 600 or wiresight_forward_refused > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The plant's database lacks records of this station. They wait on its disk; its alarm says why.
      - alert: WiresightDiskLow
        expr: wiresight_disk_free_bytes < 500e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Under 500 MB is free, and deleting pictures has not helped. Release holds or free space.
      - alert: WiresightMemoryHigh
        expr: wiresight_process_resident_bytes > 4e9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.process }} process holds over 4 GB.
      - alert: WiresightFilesRunningOut
        expr: wiresight_process_open_fds / ignoring(process) group_left wiresight_process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.process }} process has used over 80% of its file descriptors.
