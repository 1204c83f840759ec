// Package tuning sets gRPC's buffer pool for the whole process when it is imported. That is for a program to
// decide, so only main packages import it.
package tuning

import (
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
)

// gRPC's own pool has no size between 32 KiB and 1 MiB, where most large steps and writes fall, so each
// would hold a mebibyte. Its codec takes no pool but the process's.
func init() {
	if pool, err := mem.NewBinaryTieredBufferPool(8, 12, 14, 15, 16, 17, 18, 19, 20); err == nil {
		experimental.SetDefaultBufferPool(pool)
	}
}
