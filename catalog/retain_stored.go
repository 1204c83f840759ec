package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
)

// diffRetained adds the savepoints and backups that the batch changes.
func (b *Batch) diffRetained(w *Write) {
	for name := range b.touched.savepoints {
		diff(w, savepointKey(name), b.before.Savepoint(name), b.after.Savepoint(name), encodeSavepoint)
	}
	for sequence := range b.touched.backups {
		before, _ := b.before.backups.Get(sequence)
		after, _ := b.after.backups.Get(sequence)
		diff(w, backupKey(sequence), before, after, encodeBackup)
	}
}

// encodeSavepoint nests the records that its jobs had, so that a savepoint has all that a job does.
func encodeSavepoint(s *Savepoint) []byte {
	var w Write
	for _, j := range s.Jobs {
		w.diffJob(j.ID, nil, j)
	}
	slices.SortFunc(w.Puts, compareKeys)
	m := &storedv1.Savepoint{Name: s.Name, Time: encodeTime(s.Time), StateBytes: s.StateBytes}
	for _, r := range w.Puts {
		m.Records = append(m.Records, &storedv1.Record{Key: r.Key, Value: r.Value})
	}
	return marshal(m)
}

func decodeSavepoint(m *storedv1.Savepoint) (*Savepoint, error) {
	records := make([]Record, len(m.Records))
	for i, r := range m.Records {
		records[i] = Record{Key: r.Key, Value: r.Value}
	}
	nested, err := newPile(records)
	if err != nil {
		return nil, err
	}
	l, s := loader{pile: nested}, &Savepoint{Name: m.Name, Time: decodeTime(m.Time), StateBytes: m.StateBytes}
	if s.Jobs, err = l.bareJobs(); err != nil {
		return nil, err
	}
	if len(s.Jobs) == 0 {
		return nil, errors.New("it has no jobs")
	}
	for _, j := range s.Jobs {
		if err := l.jobParts(j); err != nil {
			return nil, err
		}
		if j.cycle() != nil || slices.ContainsFunc(j.Edges, func(e Edge) bool { return j.Fragment(e.To) == nil }) {
			return nil, errors.Newf("the edges of job %s form a cycle, or do not lead into it", j.Name)
		}
	}
	return s, cmp.Or(checkName("name", s.Name), l.checkAllTaken())
}

func encodeBackup(b *Backup) []byte {
	m := &storedv1.Backup{Sequence: b.Sequence, Time: encodeTime(b.Time), Revision: uint64(b.Revision), Confirmed: b.Confirmed, Restored: b.Restored}
	for _, id := range slices.Sorted(maps.Keys(b.Epochs)) {
		m.Jobs, m.Epochs = append(m.Jobs, uint32(id)), append(m.Epochs, uint64(b.Epochs[id]))
	}
	for _, state := range b.States {
		m.States = append(m.States, encodeOrigin(state))
	}
	return marshal(m)
}

func decodeBackup(m *storedv1.Backup) (*Backup, error) {
	if len(m.Jobs) != len(m.Epochs) {
		return nil, errors.New("its columns differ in length")
	}
	b := &Backup{
		Sequence: m.Sequence, Time: decodeTime(m.Time), Revision: Revision(m.Revision), Epochs: map[JobID]Epoch{},
		Confirmed: m.Confirmed, Restored: m.Restored,
	}
	for i, id := range m.Jobs {
		b.Epochs[JobID(id)] = Epoch(m.Epochs[i])
	}
	for _, state := range m.States {
		b.States = append(b.States, decodeOrigin(state))
	}
	return b, nil
}

func encodeOrigin(o Origin) *storedv1.Origin {
	if o == (Origin{}) {
		return nil
	}
	return &storedv1.Origin{Fragment: uint32(o.Fragment), Epoch: uint64(o.Epoch)}
}

func decodeOrigin(m *storedv1.Origin) Origin {
	return Origin{Fragment: FragmentID(m.GetFragment()), Epoch: Epoch(m.GetEpoch())}
}

// retained loads the savepoints and the records of backups.
func (l *loader) retained() error {
	var savepoint storedv1.Savepoint
	var backup storedv1.Backup
	return cmp.Or(
		l.each(savepointKeys, &savepoint, func() (string, error) {
			s, err := decodeSavepoint(&savepoint)
			if err != nil {
				return "", err
			}
			l.catalog.PutSavepoint(s)
			return savepointKey(s.Name), nil
		}),
		l.each(backupKeys, &backup, func() (string, error) {
			b, err := decodeBackup(&backup)
			if err != nil {
				return "", err
			}
			l.catalog.putBackup(b)
			return backupKey(b.Sequence), nil
		}),
	)
}
