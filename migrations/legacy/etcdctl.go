package legacy

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDump  = 4 << 30
	dumpHint = `make the dump with: etcdctl get "" --prefix -w json`
)

// etcdctlOutput is what etcdctl get prints as JSON.
type etcdctlOutput struct {
	Kvs  []keyValue
	More bool
}

type keyValue struct{ Key, Value []byte }

func readEtcdctl(r io.Reader) (etcdctlOutput, error) {
	var output etcdctlOutput
	limited := &io.LimitedReader{R: r, N: maxDump}
	// PowerShell saves a command's output with a byte-order mark, and often as UTF-16.
	decoder := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	err := decoder.Decode(&output)
	switch {
	case limited.N == 0:
		return output, errors.Newf("the dump is larger than %d GiB", maxDump>>30)
	case err != nil:
		return output, errors.Wrap(explainJSON(err), "the dump is not etcdctl's JSON")
	}
	if _, err := decoder.Token(); output.More || !errors.Is(err, io.EOF) {
		return output, errors.New("the dump is not one whole answer of etcd")
	}
	if len(output.Kvs) > 0 && !slices.ContainsFunc(output.Kvs, func(kv keyValue) bool { return len(kv.Value) > 0 }) {
		return output, errors.New("the dump has keys only")
	}
	return output, nil
}

// explainJSON words a decoder's error in terms of the file, not of Go's types.
func explainJSON(err error) error {
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut off")
	case errors.As(err, &syntax):
		return errors.Wrapf(err, "at byte %d", syntax.Offset)
	case errors.As(err, &mistyped):
		return errors.Newf("at byte %d: unexpected %s", mistyped.Offset, mistyped.Value)
	case errors.HasType(err, base64.CorruptInputError(0)):
		return errors.New("a key or a value is not base64")
	}
	return err
}
