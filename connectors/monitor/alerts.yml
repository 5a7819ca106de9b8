# Example Prometheus alerts for rowbridge. List this file under `rule_files`, and name the scrape job `rowbridge`.
groups:
  - name: rowbridge
    rules:
      - alert: RowbridgeDown
        expr: up{job="rowbridge"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: RowbridgeTableDown
        expr: rowbridge_table_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} cannot be opened. The log says why; run `rowbridge check`."

      - alert: RowbridgeErrors
        expr: increase(rowbridge_log_entries_total{level="error"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A flush, a compaction or a request failed on {{ $labels.instance }}. The log says why."

      - alert: RowbridgeIndexDown
        expr: rowbridge_index_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Searches of {{ $labels.table }} that need the index fail. Its _status says why."

      - alert: RowbridgeIndexBehind
        expr: rowbridge_index_lag_seconds > 60 and rowbridge_index_rebuilding == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The index of {{ $labels.table }} is {{ $value | humanizeDuration }} behind."

      - alert: RowbridgeRowsRefused
        expr: rowbridge_index_failed_rows > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The index refused {{ $value }} rows of {{ $labels.table }}. Its _failures lists them."

      - alert: RowbridgeOverloaded
        expr: rate(rowbridge_responses_total{code="429"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is refusing requests, for lack of memory or disk."

      - alert: RowbridgeSlowSearches
        expr: >
          histogram_quantile(0.99, sum by (instance, plan, le)
            (rate(rowbridge_request_duration_seconds_bucket{route=~".*/_search", plan!="none"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One search of the {{ $labels.plan }} in 100 takes over a second. See the slow queries in the log."
