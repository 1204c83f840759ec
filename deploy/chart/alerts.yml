# Example Prometheus rules for one metad cluster, all of whose daemons are scraped as job="metad".
# The thresholds suit the default settings. docs/http.md describes the metrics.
groups:
  - name: metad-daemons
    rules:
      - alert: MetadHasNoLeader
        expr: absent(metad_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No daemon leads.
          description: Jobs run on, but take no checkpoints, publish nothing and cannot recover. Look at the daemons and at etcd.

      - alert: MetadDaemonIsDown
        expr: up{job="metad"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: There is one standby fewer.

      - alert: MetadLeaderKeepsChanging
        expr: changes(max by (job) (metad_term)[15m:]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The leader has changed {{ $value }} times in 15 minutes."
          description: A slow etcd or a starved daemon loses its lease. The daemons' logs say why each term ended.

  - name: metad-certificates
    rules:
      - alert: MetadCertificateExpires
        expr: metad_certificate_expiry_timestamp_seconds - time() < 7 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}."
          description: Renew its file, or a daemon will stop leading, and a compute node will be refused. Lower this threshold if your certificates are short-lived.

  - name: metad-store
    rules:
      - alert: MetadStoreTakesNoWrites
        expr: metad_store_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to etcd."
          description: It has no quorum, or has reached its quota. That daemon's /readyz says which.

      - alert: MetadStoreIsFillingUp
        expr: max by (job) (metad_store_size_bytes / metad_store_quota_bytes) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "etcd has used {{ $value | humanizePercentage }} of its quota."
          description: Compact and defragment it (see --compact-etcd), or raise the quota.

      - alert: MetadStoreIsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(metad_store_commit_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One commit in a hundred takes over {{ $value | humanizeDuration }}."
          description: Every checkpoint and change waits for a commit. Look at etcd's disk.

  - name: metad-jobs
    rules:
      - alert: MetadJobsCannotRecover
        expr: max by (job_name) (metad_job_state{state="recovering"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} is down."
          description: "metad job show {{ $labels.job_name }} gives its last error."

      - alert: MetadJobsKeepFailing
        expr: sum by (job_name) (increase(metad_job_restarts_total[15m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} keeps restarting."
          description: "metad events gives the cause of each restart."

      # Raise this above the longest checkpoint_interval of any job.
      - alert: MetadCheckpointIsOld
        expr: max by (job_name) (metad_job_checkpoint_age_seconds) > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} has had no checkpoint for {{ $value | humanizeDuration }}."
          description: "Its output is not being published. metad job show {{ $labels.job_name }} names the workers and actors that hold up its barrier."

      - alert: MetadSourcesAreStale
        expr: max by (job_name) (metad_job_sources_stale) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} sources of job {{ $labels.job_name }} cannot be listed."
          description: "New files or partitions go unnoticed. metad job show {{ $labels.job_name }} gives the error."

      - alert: MetadSourceFallsBehind
        expr: max by (job_name, fragment) (deriv(metad_fragment_lag_messages[10m]) > 10 or deriv(metad_fragment_lag_bytes[10m]) > 1000)
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The source {{ $labels.job_name }}/{{ $labels.fragment }} falls further and further behind."
          description: "metad top {{ $labels.job_name }} names the bottleneck."

      - alert: MetadJobsAreNotWatched
        expr: metad_series_omitted{of="jobs"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs have no series of their own."
          description: "The rules above see them only while they are down or held up. Raise --max-series."

      - alert: MetadLoadReportsAreInvalid
        expr: rate(metad_load_reports_ignored_total{reason="invalid"}[10m]) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Workers report figures that cannot be true.
          description: "The load of their actors is unknown. In metad top, those workers have fewer actors reporting than they host."

      - alert: MetadWorkersAreAvoided
        # A worker that is still bad is tried now and then, so the gauge has gaps.
        expr: avg_over_time(metad_workers_avoided[10m]) > 0.5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Jobs keep off workers that have failed them.
          description: "metad worker list says which and why. Mend them, then restart them or run metad worker uncordon."

      - alert: MetadWorkersAreLost
        expr: metad_workers{state="lost"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers are lost."
          description: "Start them again, or forget them with metad worker remove."
