# Checks the rules that name a job: promtool test rules deploy/alerts_test.yml
rule_files: [chart/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: metad_job_state{job_name="orders", state="recovering"}
        values: 1x30
      - series: metad_job_state{job_name="clicks", state="running"}
        values: 1x30
    alert_rule_test:
      - eval_time: 10m
        alertname: MetadJobsCannotRecover
        exp_alerts:
          - exp_labels: {severity: critical, job_name: orders}
            exp_annotations:
              summary: Job orders is down.
              description: metad job show orders gives its last error.

  - interval: 1m
    input_series:
      - series: metad_fragment_lag_messages{job_name="orders", fragment="read"}
        values: 0+6000x60
      - series: metad_fragment_lag_bytes{job_name="backfill", fragment="read"}
        values: 9000000-6000x60
      - series: metad_fragment_lag_bytes{job_name="steady", fragment="read"}
        values: 500x60
    alert_rule_test:
      - eval_time: 40m
        alertname: MetadSourceFallsBehind
        exp_alerts:
          - exp_labels: {severity: warning, job_name: orders, fragment: read}
            exp_annotations:
              summary: The source orders/read falls further and further behind.
              description: metad top orders names the bottleneck.
