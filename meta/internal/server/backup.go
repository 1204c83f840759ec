package server

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/internal/backup"
)

type backupService struct {
	metadv1.UnimplementedBackupServiceServer
	leader
	// turn lets one backup at a time hold a copy of the store in memory.
	turn chan struct{}
}

func (s backupService) CreateBackup(_ *metadv1.CreateBackupRequest, stream grpc.ServerStreamingServer[metadv1.CreateBackupResponse]) error {
	ctx := stream.Context()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	term, err := s.seat.Term()
	if err != nil {
		return err
	}
	file := backup.File{Time: time.Now()} // early, so that its age is never understated
	snapshot, err := term.Snapshot(ctx, callerOf(ctx))
	if err != nil {
		return err
	}
	file.Records = snapshot.Records
	description := file.Describe(snapshot.Catalog)
	for data := range slices.Chunk(file.Encode(), maxMessage) {
		if err := stream.Send(&metadv1.CreateBackupResponse{Backup: description, Data: data}); err != nil {
			return err
		}
		description = nil
	}
	return nil
}

func (s backupService) ConfirmBackup(ctx context.Context, r *metadv1.ConfirmBackupRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}
