# The image that you built from deploy/Containerfile.
image: metad:latest
imagePullSecrets: []

# With no endpoints there is one daemon, whose embedded store is on a volume.
etcd:
  endpoints: []
  prefix: /metad
  # A Secret with ca.crt, tls.crt and tls.key, for an etcd that checks clients' certificates.
  tlsSecret: ""
  # A Secret with ca.crt, for one that does not.
  caSecret: ""
  user: ""
  # A Secret with that user's password, under the key password.
  passwordSecret: ""

daemon:
  # How many there are with an etcd.
  replicas: 3
  # The embedded store's volume. An empty class is the cluster's default.
  storage: 8Gi
  storageClass: ""
  # More flags for metad serve, such as --worker-timeout=10s or --http-host=metad.example.com.
  args: []
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []

# The chart makes each of these Secrets at the first install, unless you name your own.
secrets:
  # The daemons' --auth-file under the key tokens, and one token each under worker, reader and backup.
  tokens: ""
  # Each has ca.crt, tls.crt and tls.key. Give both or neither; docs/kubernetes.md lists the names that they need.
  daemonTLS: ""
  computeTLS: ""

compute:
  # 0 is none. With an autoscaler, it is the fewest.
  replicas: 0
  # Your own image, whose entry point calls node.Main. By default the nodes run metad compute.
  image: ""
  # Where state is kept, such as s3://my-bucket/metad?region=eu-west-1. Compute nodes need it.
  stateURL: ""
  # A Secret of variables, such as the bucket's AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  envSecret: ""
  serviceAccountName: ""
  parallelism: 2
  # How long a node that is told to stop may take to hand its actors and their state over.
  leaveSeconds: 300
  # A ReadWriteMany claim, for jobs that read or write files.
  filesClaim: ""
  # A Secret of the files that a job's config can name as {secret_file: NAME}.
  jobSecret: ""
  # More flags, such as --label=pool=fast.
  args: []
  resources:
    requests: {cpu: "1", memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  # Above 0, an autoscaler follows metad_slots_wanted up to so many nodes. It needs an adapter for external metrics.
  maxReplicas: 0

backup:
  # A folder in a bucket, such as s3://my-bucket/backups?region=eu-west-1. With none, there are no backups.
  url: ""
  schedule: "17 * * * *"
  envSecret: ""
  serviceAccountName: ""

# PodMonitors and alert rules, for the Prometheus operator.
prometheus:
  enabled: false
  # The labels by which your Prometheus selects them.
  labels: {}
