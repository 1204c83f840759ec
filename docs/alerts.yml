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
        expr: metad_jobs{state="recovering"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} jobs are down."
          description: "metad job list shows each one's last error."

      - alert: MetadJobsKeepFailing
        expr: sum by (job, cause) (increase(metad_recoveries_total{cause!="request"}[15m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Dataflows keep restarting, with the cause {{ $labels.cause }}."
          description: "metad events names them."

      # Raise this above the longest checkpoint_interval of any job.
      - alert: MetadCheckpointIsOld
        expr: metad_checkpoint_age_max_seconds > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A job has had no checkpoint for {{ $value | humanizeDuration }}."
          description: "Its output is not being published. metad job show names the workers and actors that hold up its barrier."

      - alert: MetadSourcesAreStale
        expr: metad_sources_stale > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} sources cannot be listed."
          description: "New files or partitions go unnoticed. metad job list shows the error."

      - alert: MetadWorkersAreLost
        expr: metad_workers{state="lost"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers are lost."
          description: "Start them again, or forget them with metad worker remove."
