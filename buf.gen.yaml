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
  - local: [go, tool, protoc-gen-openapiv2]
    out: meta/internal/web/routes
    strategy: all
    opt:
      - grpc_api_configuration=meta/internal/web/routes/routes.yaml
      - allow_merge=true
      - merge_file_name=api
      - json_names_for_fields=false
      - disable_default_errors=true
      - simple_operation_ids=true
