# SPDX-License-Identifier: GPL-2.0-or-later
# Prometheus's alert rules for what `sfpga metrics` prints. List this file under rule_files.
groups:
  - name: slurm-fpga
    rules:
      - alert: FpgaUnitUnhealthy
        expr: sfpga_unit_state{state="unhealthy"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} {{ $labels.unit }} has a fault; see sfpga history"
      - alert: FpgaSlotUnhealthy
        expr: sfpga_slot_state{state="unhealthy"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.slot }} of the pool {{ $labels.pool }} is unhealthy; see sfpga list"
      - alert: FpgaBoardHot
        expr: sfpga_temperature_celsius > 85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} {{ $labels.board }} is at {{ $value }} degrees"
      - alert: FpgaCleaningFailed
        expr: increase(sfpga_failures_total{kind="cleaning"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} {{ $labels.board }} could not be cleaned"
      - alert: FpgaChannelWithheld
        expr: sfpga_channels_withheld > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A channel cannot be taken down; see sfpga list
      - alert: FpgaReadingsStale
        expr: time() - sfpga_readings_timestamp_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "sfpgad on {{ $labels.node }} has sent no readings for half an hour"
      - alert: FpgaMetricsMissing
        expr: absent(sfpga_channels_free)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Prometheus gets nothing from sfpga metrics
