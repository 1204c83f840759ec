package meta

import (
	"bytes"
	"context"
	"io"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/internal/backup"
)

// Backup writes a running cluster's records to a file that only its owner may read, and has
// engines keep the state that goes with them, as they do for the last Config.KeepBackups.
//
// If it fails, the earlier backups stay good, and so does the file that was at path unless the error
// says otherwise.
func Backup(ctx context.Context, c *client.Client, path string) (*metadv1.Backup, error) {
	var b *metadv1.Backup
	err := backup.Save(path, func(w io.Writer) (err error) {
		b, err = download(ctx, c, w)
		return err
	})
	if err != nil {
		return nil, err
	}
	return confirm(ctx, c, b, path)
}

// BackupTo is Backup for any other place, such as object storage, which errors call by a name. Save
// must return nil only once the file is durable there. The file holds the jobs' configs.
func BackupTo(ctx context.Context, c *client.Client, name string, save func(ctx context.Context, file []byte) error) (*metadv1.Backup, error) {
	var file bytes.Buffer
	b, err := download(ctx, c, &file)
	if err != nil {
		return nil, err
	}
	if _, err := backup.Read(bytes.NewReader(file.Bytes())); err != nil {
		return nil, err
	}
	if err := save(ctx, file.Bytes()); err != nil {
		return nil, err
	}
	return confirm(ctx, c, b, name)
}

func confirm(ctx context.Context, c *client.Client, b *metadv1.Backup, name string) (*metadv1.Backup, error) {
	if _, err := c.Backups.ConfirmBackup(ctx, &metadv1.ConfirmBackupRequest{Backup: b}); err != nil {
		unconfirmed := errors.WithHint(errors.Newf("%s is written, but was not confirmed as a backup whose state engines keep: %v", name, err),
			"take another backup")
		if errors.Is(err, client.ErrUnknownOutcome) {
			return nil, errors.Mark(unconfirmed, client.ErrUnknownOutcome)
		}
		return nil, unconfirmed
	}
	return b, nil
}

func download(ctx context.Context, c *client.Client, w io.Writer) (b *metadv1.Backup, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Backups.CreateBackup(ctx, &metadv1.CreateBackupRequest{})
	for err == nil {
		var piece *metadv1.CreateBackupResponse
		if piece, err = stream.Recv(); err == nil {
			_, err = w.Write(piece.GetData())
		}
		if b == nil {
			b = piece.GetBackup()
		}
	}
	if errors.Is(err, io.EOF) {
		return b, nil
	}
	return nil, err
}
