package meta

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/meta/internal/upgrade"
	"github.com/metad/metad/migrations"
)

// The frozen store guards only what it holds. A new field fails here, until a store is frozen with it.
func TestTheFrozenStoreUsesEveryStoredFieldAndEnumValue(t *testing.T) {
	header, err := protoregistry.GlobalFiles.FindDescriptorByName("stored.v1.Header")
	require.NoError(t, err)
	schema := header.ParentFile()
	unused := features(schema)
	for _, record := range frozenRecords(t, catalog.Format) {
		if record.Key == catalog.FormatKey {
			continue
		}
		kind, _, _ := strings.Cut(record.Key, "/")
		m := dynamicpb.NewMessage(schema.Messages().ByName(protoreflect.Name(strings.ToUpper(kind[:1]) + kind[1:])))
		require.NoError(t, proto.Unmarshal(record.Value, m))
		require.NoError(t, protorange.Range(m, func(path protopath.Values) error {
			last := path.Index(-1)
			if field := last.Step.FieldDescriptor(); field != nil {
				delete(unused, field.FullName())
				if enum := field.Enum(); enum != nil {
					delete(unused, enum.Values().ByNumber(last.Value.Enum()).FullName())
				}
			}
			return nil
		}))
	}
	require.Empty(t, slices.Sorted(maps.Keys(unused)))
}

// Receipts expire, so the retried one is dated anew. All else in it is as it was stored.
func TestAFrozenReceiptAnswersItsRetry(t *testing.T) {
	for format := 1; format <= catalog.Format; format++ {
		plan, err := upgrade.Upgrader{Release: migrations.Current()}.Plan(frozenRecords(t, format))
		require.NoError(t, err)
		require.Equal(t, plan.Catalog.JobNamed("fussy").ID, plan.Catalog.Receipt("waiting").Starting)
		failed := *plan.Catalog.Receipt("failed")
		failed.Time = time.Now()
		plan.Catalog.PutReceipt(&failed)

		cfg := Config{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DataDir: t.TempDir()}
		require.NoError(t, offline(t.Context(), cfg, func(st *store.Store) error { return fill(t.Context(), st, plan.Records()) }))
		daemon, err := Start(t.Context(), cfg)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, daemon.Close()) })
		c, err := client.New([]string{daemon.Addr()})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, c.Close()) })

		_, err = c.Jobs.RestartJob(t.Context(), &metadv1.RestartJobRequest{Job: "fussy", RequestId: "failed"})
		require.ErrorContains(t, err, "not today")
	}
}

// features returns a schema's fields, and its enums' values but the unspecified ones.
func features(schema protoreflect.FileDescriptor) map[protoreflect.FullName]bool {
	names := map[protoreflect.FullName]bool{}
	for i := range schema.Messages().Len() {
		fields := schema.Messages().Get(i).Fields()
		for k := range fields.Len() {
			names[fields.Get(k).FullName()] = true
		}
	}
	for i := range schema.Enums().Len() {
		values := schema.Enums().Get(i).Values()
		for k := 1; k < values.Len(); k++ {
			names[values.Get(k).FullName()] = true
		}
	}
	return names
}

func frozenRecords(t *testing.T, format int) (records []catalog.Record) {
	archive, err := zip.OpenReader(fmt.Sprintf("../test/storage/testdata/format%d.zip", format))
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	data, err := fs.Sub(archive, "data")
	require.NoError(t, err)
	cfg := Config{DataDir: t.TempDir()}
	require.NoError(t, os.CopyFS(cfg.DataDir, data))
	require.NoError(t, offline(t.Context(), cfg, func(st *store.Store) error {
		records, err = st.Read(t.Context())
		return err
	}))
	return records
}
