# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a pipeline that stops answering
    interval: 1m
    input_series:
      - { series: 'up{job="phytostream"}', values: 1 0 1 1 0x10 }
    alert_rule_test:
      - { eval_time: 3m, alertname: PhytostreamDown, exp_alerts: [] }
      - eval_time: 6m
        alertname: PhytostreamDown
        exp_alerts:
          - exp_labels: { severity: critical, job: phytostream }
            exp_annotations: { summary: "The pipeline does not answer. See `journalctl -u phytostream`." }

  - name: events that stop after ten minutes
    interval: 1m
    input_series:
      - { series: phytostream_last_event_timestamp_seconds, values: 0+60x10 600x30 }
    alert_rule_test:
      - { eval_time: 24m, alertname: PhytostreamNoEvents, exp_alerts: [] }
      - eval_time: 26m
        alertname: PhytostreamNoEvents
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No events for 15 minutes. Check the instrument and its connection. }

  - name: loss in transit, a source's first loss, and loss in the instrument
    interval: 1m
    input_series:
      - { series: 'phytostream_lost_batches_total{source="bow"}', values: 0x20 3x40 }
      - { series: 'phytostream_lost_batches_total{source="aft"}', values: _x20 1x40 }
      - { series: 'phytostream_window_flag{source="keel",flag="lost"}', values: 0x20 1x9 0x30 }
    alert_rule_test:
      - { eval_time: 19m, alertname: PhytostreamLoss, exp_alerts: [] }
      - eval_time: 25m
        alertname: PhytostreamLoss
        exp_alerts:
          - exp_labels: { severity: warning, source: bow }
            exp_annotations: { summary: Events from bow were lost before they were counted. }
          - exp_labels: { severity: warning, source: aft }
            exp_annotations: { summary: Events from aft were lost before they were counted. }
          - exp_labels: { severity: warning, source: keel, flag: lost }
            exp_annotations: { summary: Events from keel were lost before they were counted. }
      - { eval_time: 50m, alertname: PhytostreamLoss, exp_alerts: [] }

  - name: a file that cannot be read
    interval: 1m
    input_series:
      - { series: 'phytostream_files_total{outcome="counted"}', values: 0+1x20 }
      - { series: 'phytostream_files_total{outcome="failed"}', values: 0x10 1x10 }
    alert_rule_test:
      - { eval_time: 9m, alertname: PhytostreamFileFailed, exp_alerts: [] }
      - eval_time: 12m
        alertname: PhytostreamFileFailed
        exp_alerts:
          - exp_labels: { severity: warning, outcome: failed }
            exp_annotations: { summary: A file could not be counted. The log says why. }

  - name: unknowns at one source and drift at the other
    interval: 1m
    input_series:
      - { series: 'phytostream_unknown_share{source="bow"}', values: 0.3x20 }
      - { series: 'phytostream_unknown_share{source="aft"}', values: 0.05x20 }
      - { series: 'phytostream_drift{source="bow"}', values: 0.1x20 }
      - { series: 'phytostream_drift{source="aft"}', values: 1.5x20 }
      - { series: 'phytostream_window_flag{source="bow",flag="unknown"}', values: 1x20 }
      - { series: 'phytostream_window_flag{source="aft",flag="unknown"}', values: 0x20 }
      - { series: 'phytostream_window_flag{source="bow",flag="drift"}', values: 0x20 }
      - { series: 'phytostream_window_flag{source="aft",flag="drift"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 9m, alertname: PhytostreamUnknownShare, exp_alerts: [] }
      - { eval_time: 9m, alertname: PhytostreamDrift, exp_alerts: [] }
      - eval_time: 11m
        alertname: PhytostreamUnknownShare
        exp_alerts:
          - exp_labels: { severity: warning, source: bow }
            exp_annotations: { summary: 30% of the events from bow are unknown. }
      - eval_time: 11m
        alertname: PhytostreamDrift
        exp_alerts:
          - exp_labels: { severity: warning, source: aft }
            exp_annotations: { summary: A channel of aft is 1.5 standard deviations from training. }

  - name: a disk that fills
    interval: 1m
    input_series:
      - { series: phytostream_disk_free_bytes, values: 11000000000x10 8000000000x10 }
    alert_rule_test:
      - { eval_time: 10m, alertname: PhytostreamLowDisk, exp_alerts: [] }
      - eval_time: 17m
        alertname: PhytostreamLowDisk
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: The store's disk has 8GB free. }

  - name: a bloom, but only of a taxon with a threshold and where it is passed
    interval: 1m
    input_series:
      - { series: 'phytostream_bloom_threshold_cells_per_ml{taxon="Emiliania"}', values: 500x20 }
      - { series: 'phytostream_cells_per_ml{source="bow",taxon="Emiliania"}', values: 100x5 800x15 }
      - { series: 'phytostream_cells_per_ml{source="aft",taxon="Emiliania"}', values: 100x20 }
      - { series: 'phytostream_cells_per_ml{source="bow",taxon="Synechococcus"}', values: 90000x20 }
    alert_rule_test:
      - { eval_time: 8m, alertname: PhytostreamBloom, exp_alerts: [] }
      - eval_time: 12m
        alertname: PhytostreamBloom
        exp_alerts:
          - exp_labels: { severity: info, source: bow, taxon: Emiliania }
            exp_annotations: { summary: Emiliania is at 800 cells/mL at bow. }

  - name: an alarm that stays up, but not one that clears itself
    interval: 1m
    input_series:
      - { series: phytostream_alarms, values: 0 1 1 0x6 2x10 }
    alert_rule_test:
      - { eval_time: 8m, alertname: PhytostreamAlarm, exp_alerts: [] }
      - eval_time: 16m
        alertname: PhytostreamAlarm
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Alarms up: 2. The dashboard and the log give their causes." }

  - name: recording that fails, but not where it was never on or was turned off
    interval: 1m
    input_series:
      - { series: 'phytostream_recording{instance="failed"}', values: 1x5 0x10 }
      - { series: 'phytostream_alarms{instance="failed"}', values: 0x5 1x10 }
      - { series: 'phytostream_recording{instance="never"}', values: 0x16 }
      - { series: 'phytostream_alarms{instance="never"}', values: 1x16 }
      - { series: 'phytostream_recording{instance="off"}', values: 1x5 0x10 }
      - { series: 'phytostream_alarms{instance="off"}', values: 0x16 }
    alert_rule_test:
      - { eval_time: 5m, alertname: PhytostreamRecordingStopped, exp_alerts: [] }
      - eval_time: 10m
        alertname: PhytostreamRecordingStopped
        exp_alerts:
          - exp_labels: { severity: critical, instance: failed }
            exp_annotations: { summary: Events are counted but no longer recorded. Check the store's disk. }
