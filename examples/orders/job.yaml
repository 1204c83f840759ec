name: orders
fragments:
  - {name: read,  operator: kafka, source: true, config: {brokers: "localhost:9092", topic: orders}}
  - {name: key,   operator: by_customer}
  - {name: total, operator: add_up}
  - {name: write, operator: kafka_sink, config: {brokers: "localhost:9092", topic: totals}}
edges:
  - {from: read,  to: key,   type: no_shuffle}
  - {from: key,   to: total, type: hash}
  - {from: total, to: write, type: no_shuffle}
