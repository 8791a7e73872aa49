# For `promtool test rules`. Each test names every alert that fires, so a wrong extra one fails it too.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a line that runs, sees lost mesh again, changes rolls and then stands raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="wiresight"}', values: 1x60}
      - {series: wiresight_ready, values: 0 1x59}
      - {series: wiresight_frames_inspected_total, values: 0+3000x20 60000x40}
      - {series: wiresight_frames_lost_total, values: 0+1x20 20x40}
      - {series: wiresight_frames_over_budget_total, values: 0+5x20 100x40}
      - {series: wiresight_roll_uninspected_meters, values: 2x5 1.5x5 0x50}
      - {series: wiresight_roll_unknown_gaps, values: 2x10 0x50}
      - {series: 'wiresight_restarts_total{process="source"}', values: 0x5 1x55}
      - {series: wiresight_disk_free_bytes, values: 2000000000x60}
      - {series: wiresight_database_readable, values: 1x60}
      - {series: wiresight_storage_failing, values: 0x60}
      - {series: 'wiresight_process_resident_bytes{process="main"}', values: 300000000x60}
      - {series: 'wiresight_process_open_fds{process="main"}', values: 30x60}
      - {series: wiresight_process_max_fds, values: 1024x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: a station that is not scraped at all is down
    promql_expr_test:
      - expr: &firing count by (alertname, severity, kind, process) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="WiresightDown", severity="critical"}', value: 1}

  - name: a station that stops answering is down
    interval: 1m
    input_series:
      - {series: 'up{job="wiresight"}', values: 1 1 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="WiresightDown", severity="critical"}', value: 1}

  - name: faults
    interval: 1m
    input_series:
      - {series: 'up{job="wiresight"}', values: 1x10}
      - {series: wiresight_ready, values: 0x10}
      - {series: 'wiresight_alarms_active{kind="dark", severity="fault"}', values: 1x10}
      - {series: 'wiresight_alarms_active{kind="frames_lost", severity="warning"}', values: 1x10}
      - {series: 'wiresight_alarms_active{kind="running_defect", severity="quality"}', values: 2x10}
      - {series: wiresight_roll_uninspected_meters, values: 0+0.4x10}
      - {series: wiresight_roll_unknown_gaps, values: 0 1x9}
      - {series: wiresight_database_readable, values: 1x10}
      - {series: wiresight_storage_failing, values: 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="WiresightNotReady", severity="critical"}', value: 1}
          - {labels: '{alertname="WiresightFault", severity="critical", kind="dark"}', value: 1}
          - {labels: '{alertname="WiresightWarning", severity="warning", kind="frames_lost"}', value: 1}
          - {labels: '{alertname="WiresightQuality", severity="quality", kind="running_defect"}', value: 1}
          - {labels: '{alertname="WiresightMeshUninspected", severity="warning"}', value: 1}
          - {labels: '{alertname="WiresightUnknownGap", severity="warning"}', value: 1}
          - {labels: '{alertname="WiresightDatabaseAway", severity="critical"}', value: 1}

  - name: slow decay
    interval: 1m
    input_series:
      - {series: 'up{job="wiresight"}', values: 1x40}
      - {series: wiresight_frames_inspected_total, values: 0+3000x40}
      - {series: wiresight_frames_lost_total, values: 0+60x40}
      - {series: wiresight_frames_over_budget_total, values: 0+60x40}
      - {series: 'wiresight_restarts_total{process="source"}', values: 0+1x40}
      - {series: 'wiresight_process_start_time_seconds{process="main"}', values: 0+60x40}
      - {series: wiresight_disk_free_bytes, values: 100000000x40}
      - {series: wiresight_forward_behind_seconds, values: 0+60x40}
      - {series: 'wiresight_process_resident_bytes{process="inspection"}', values: 5000000000x40}
      - {series: 'wiresight_process_open_fds{process="main"}', values: 900x40}
      - {series: wiresight_process_max_fds, values: 1024x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="WiresightFramesLost", severity="warning"}', value: 1}
          - {labels: '{alertname="WiresightOverBudget", severity="warning"}', value: 1}
          - {labels: '{alertname="WiresightRestarting", severity="warning", process="source"}', value: 1}
          - {labels: '{alertname="WiresightRestarting", severity="warning", process="main"}', value: 1}
          - {labels: '{alertname="WiresightNotForwarding", severity="warning"}', value: 1}
          - {labels: '{alertname="WiresightDiskLow", severity="warning"}', value: 1}
          - {labels: '{alertname="WiresightMemoryHigh", severity="warning", process="inspection"}', value: 1}
          - {labels: '{alertname="WiresightFilesRunningOut", severity="warning", process="main"}', value: 1}
