# The HTTP route of each RPC, kept out of the .proto files so that those import nothing of Google's
# API annotations. A GET reads, and takes a query. A POST changes something, and takes a body.
# After an edit, run "buf generate" and mend the table in docs/http.md.
type: google.api.Service
config_version: 3
http:
  rules:
    - selector: metad.v1.ClusterService.GetStatus
      get: /v1/status
    - selector: metad.v1.ClusterService.ListWorkers
      get: /v1/workers
    - selector: metad.v1.ClusterService.ListSlots
      get: /v1/slots
    - selector: metad.v1.ClusterService.ListEvents
      get: /v1/events
    - selector: metad.v1.ClusterService.CordonWorkers
      post: /v1/workers/cordon
      body: "*"
    - selector: metad.v1.ClusterService.UncordonWorkers
      post: /v1/workers/uncordon
      body: "*"
    - selector: metad.v1.ClusterService.DrainWorkers
      post: /v1/workers/drain
      body: "*"
    - selector: metad.v1.ClusterService.RemoveWorkers
      post: /v1/workers/remove
      body: "*"

    - selector: metad.v1.JobService.ListJobs
      get: /v1/jobs
    - selector: metad.v1.JobService.GetJob
      get: /v1/jobs/{job}
    - selector: metad.v1.JobService.WatchJob
      get: /v1/jobs/{job}/watch
    - selector: metad.v1.JobService.CreateJob
      post: /v1/jobs
      body: "*"
    - selector: metad.v1.JobService.UpdateJob
      post: /v1/jobs/update
      body: "*"
    - selector: metad.v1.JobService.ApplyJobs
      post: /v1/jobs/apply
      body: "*"
    - selector: metad.v1.JobService.ExportJob
      get: /v1/jobs/{job}/export
    - selector: metad.v1.JobService.DropJob
      post: /v1/jobs/{job}/drop
      body: "*"
    - selector: metad.v1.JobService.SuspendJob
      post: /v1/jobs/{job}/suspend
      body: "*"
    - selector: metad.v1.JobService.ResumeJob
      post: /v1/jobs/{job}/resume
      body: "*"
    - selector: metad.v1.JobService.ResumeAllJobs
      post: /v1/jobs/resume
      body: "*"
    - selector: metad.v1.JobService.RestartJob
      post: /v1/jobs/{job}/restart
      body: "*"

    - selector: metad.v1.ScaleService.GetMapping
      get: /v1/fragments/{fragment=**}/mapping
    - selector: metad.v1.ScaleService.WatchMapping
      get: /v1/fragments/{fragment=**}/watch
    - selector: metad.v1.ScaleService.Locate
      get: /v1/fragments/{fragment=**}/locate
    - selector: metad.v1.ScaleService.Reschedule
      post: /v1/reschedule
      body: "*"
    - selector: metad.v1.ScaleService.ScaleJob
      post: /v1/jobs/{job}/scale
      body: "*"
    - selector: metad.v1.ScaleService.Rebalance
      post: /v1/rebalance
      body: "*"
    - selector: metad.v1.BalanceService.Move
      post: /v1/move
      body: "*"

    - selector: metad.v1.LoadService.GetClusterLoad
      get: /v1/load
    - selector: metad.v1.LoadService.GetJobLoad
      get: /v1/jobs/{job}/load
    - selector: metad.v1.LoadService.ListCheckpoints
      get: /v1/jobs/{job}/checkpoints

    - selector: metad.v1.SavepointService.ListSavepoints
      get: /v1/savepoints
    - selector: metad.v1.SavepointService.GetSavepoint
      get: /v1/savepoints/{name}
    - selector: metad.v1.SavepointService.CreateSavepoint
      post: /v1/jobs/{job}/savepoints
      body: "*"
    - selector: metad.v1.SavepointService.DeleteSavepoint
      post: /v1/savepoints/{name}/delete
      body: "*"
    - selector: metad.v1.SavepointService.RollbackJob
      post: /v1/jobs/{job}/rollback
      body: "*"
