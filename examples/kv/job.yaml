name: kv
fragments:
  - name: data
