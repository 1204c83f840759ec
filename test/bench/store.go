package main

import (
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// The daemon's keys begin with daemonPrefix, and a baseline's with one of the same length.
const daemonPrefix, barePrefix = "/metad//", "/floor//"

// A store is an etcd in a child, which keeps its history.
type store struct {
	*clientv3.Client
	b *bench
}

// A Transaction is the edits of one revision, with keys that lack the prefix.
type Transaction []Edit

// An Edit puts or deletes a key.
type Edit struct {
	Key, Value string
	Delete     bool
}

func dialEtcd(endpoints []string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: endpoints, Logger: zap.NewNop()})
}

func (b *bench) startStore() *store {
	s := &store{must(dialEtcd([]string{call[string](b.spawn(), "Etcd.Start", b.folder())})), b}
	b.atEnd(func() { _ = s.Close() })
	return s
}

// written returns the revision of the daemon's last write.
func (s *store) written() int64 {
	return must(s.Get(s.b.ctx, daemonPrefix+"_sequence")).Kvs[0].ModRevision
}

// transactions returns what the daemon writes during do.
func (s *store) transactions(do func()) (all []Transaction) {
	first := s.written() + 1
	do()
	last, revision := s.written(), first-1
	watcher := clientv3.NewWatcher(s.Client)
	defer func() { _ = watcher.Close() }()
	history := watcher.Watch(s.b.ctx, daemonPrefix, clientv3.WithPrefix(), clientv3.WithRev(first))
	for revision < last {
		page := receive(s.b, history)
		check(page.Err())
		for _, e := range page.Events {
			if e.Kv.ModRevision > last {
				break
			}
			if e.Kv.ModRevision != revision {
				all, revision = append(all, nil), e.Kv.ModRevision
			}
			edit := Edit{strings.TrimPrefix(string(e.Kv.Key), daemonPrefix), string(e.Kv.Value), e.Type == clientv3.EventTypeDelete}
			all[len(all)-1] = append(all[len(all)-1], edit)
		}
	}
	return all
}

// size returns the bytes of the daemon's keys and their present values.
func (s *store) size() (total float64) {
	for _, kv := range must(s.Get(s.b.ctx, daemonPrefix, clientv3.WithPrefix())).Kvs {
		total += float64(len(kv.Key) + len(kv.Value))
	}
	return total
}
