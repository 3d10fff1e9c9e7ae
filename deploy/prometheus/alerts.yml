# The limits for unknown share, drift and blooms are those in ship.toml, so they are set in one place.
groups:
  - name: phytostream
    rules:
      - alert: PhytostreamDown
        expr: up{job="phytostream"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The pipeline does not answer. See `journalctl -u phytostream`.

      # Keep this above the time between two of the instrument's files.
      - alert: PhytostreamNoEvents
        expr: time() - phytostream_last_event_timestamp_seconds > 15 * 60
        labels: { severity: critical }
        annotations:
          summary: No events for 15 minutes. Check the instrument and its connection.

      # A source's first loss may create its series, which increase() alone would miss.
      - alert: PhytostreamLoss
        expr: >
          increase(phytostream_lost_batches_total[15m]) > 0
          or (phytostream_lost_batches_total > 0 unless phytostream_lost_batches_total offset 15m)
          or ignoring (flag) phytostream_window_flag{flag="lost"} == 1
        labels: { severity: warning }
        annotations:
          summary: Events from {{ $labels.source }} were lost before they were counted.

      - alert: PhytostreamFileFailed
        expr: increase(phytostream_files_total{outcome="failed"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A file could not be counted. The log says why.

      - alert: PhytostreamAlarm
        expr: phytostream_alarms > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Alarms up: {{ $value }}. The dashboard and the log give their causes."

      # The gauge is also 0 in a run that does not record. One that had to stop has an alarm up.
      - alert: PhytostreamRecordingStopped
        expr: >
          phytostream_recording == 0 and max_over_time(phytostream_recording[7d]) == 1
          and phytostream_alarms > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Events are counted but no longer recorded. Check the store's disk.

      - alert: PhytostreamUnknownShare
        expr: phytostream_unknown_share and ignoring (flag) phytostream_window_flag{flag="unknown"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events from {{ $labels.source }} are unknown."

      - alert: PhytostreamDrift
        expr: phytostream_drift and ignoring (flag) phytostream_window_flag{flag="drift"} == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A channel of {{ $labels.source }} is {{ $value | humanize }} standard deviations from training.

      # Twice min_free_gb, so that there is time to act before recording stops.
      - alert: PhytostreamLowDisk
        expr: phytostream_disk_free_bytes < 10e9
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The store's disk has {{ $value | humanize }}B free.

      - alert: PhytostreamBloom
        expr: phytostream_cells_per_ml > ignoring (source) group_left phytostream_bloom_threshold_cells_per_ml
        for: 5m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.taxon }} is at {{ $value | humanize }} cells/mL at {{ $labels.source }}."
