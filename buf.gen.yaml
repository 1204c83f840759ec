version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=github.com/metad/metad
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=github.com/metad/metad
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: meta/internal/web/routes
    strategy: all
    opt:
      - module=github.com/metad/metad/api/metad/v1
      - standalone=true
      - grpc_api_configuration=meta/internal/web/routes/routes.yaml
