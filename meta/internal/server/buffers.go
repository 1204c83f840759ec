package server

import (
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
)

// gRPC's own pool has no size between 32 KiB and 1 MiB, where most large steps and writes fall, so each
// would hold a mebibyte. Its codec takes no pool but the process's. A program that embeds the daemon can
// still set its own, as its init runs later.
func init() {
	if pool, err := mem.NewBinaryTieredBufferPool(8, 12, 14, 15, 16, 17, 18, 19, 20); err == nil {
		experimental.SetDefaultBufferPool(pool)
	}
}
