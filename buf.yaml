version: v2
modules:
  - path: api
  - path: compute/engine/internal/proto
  - path: compute/state/internal/proto
  - path: catalog/internal
  - path: migrations/legacy/internal
lint:
  use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC, COMMENT_MESSAGE, COMMENT_ENUM]
  except:
    # Every change takes one path and has one answer, Outcome; reads return the thing read.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use: [FILE]
