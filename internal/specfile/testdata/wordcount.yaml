name: wordcount
parallelism: 4
vnodes: 256
placement: {zone: a}
deploy: phased
max_concurrent: 1
split_batch: 500
checkpoint_interval: 500ms
fragments:
  - name: read
    operator: files
    source: true
    config: {path: données, rate: 2000}
  - {name: count, operator: count, distribution: single, parallelism: adaptive}
edges:
  - {from: read, to: count, type: no_shuffle}
