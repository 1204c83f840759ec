// Package secret fills a config with the secrets that it names, so that metad never stores them.
//
// In place of any string, a config may have {"secret_file": "NAME"} or {"secret_env": "METAD_SECRET_NAME"}.
// A job can send whatever it reads to a server of its author's choice. So it reaches only what the node's
// operator has set aside for jobs: one folder, and the variables with that prefix.
package secret

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
)

const (
	fileField, envField = "secret_file", "secret_env"
	envPrefix           = "METAD_SECRET_"
	// maxBytes bounds all the secrets of one config. It has room for a bundle of authorities.
	maxBytes = 1 << 20
)

var errTooLarge = errors.New("the config's secrets are over 1 MiB")

// Resolve returns a JSON object with its secrets filled in. Files are read from dir, unless that is empty.
// A config that names none, or is not an object, is returned as it is.
func Resolve(config []byte, dir string) ([]byte, error) {
	if !bytes.Contains(config, []byte(fileField)) && !bytes.Contains(config, []byte(envField)) {
		return config, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(config, &fields) != nil {
		return config, nil //nolint:nilerr // Whoever parses the config reports that.
	}
	r := &resolver{dir: dir, room: maxBytes}
	return r.object(fields, 0)
}

type resolver struct {
	dir  string
	room int
}

// maxDepth is how deep secrets are looked for. Each level parses its text again.
const maxDepth = 16

func (r *resolver) value(text json.RawMessage, depth int) (_ json.RawMessage, err error) {
	var fields map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case depth > maxDepth:
	case json.Unmarshal(text, &fields) == nil && fields != nil:
		if fields[fileField] != nil || fields[envField] != nil {
			return r.secret(fields)
		}
		return r.object(fields, depth)
	case json.Unmarshal(text, &list) == nil && list != nil:
		for i := range list {
			if list[i], err = r.value(list[i], depth+1); err != nil {
				return nil, err
			}
		}
		return json.Marshal(list)
	}
	return text, nil
}

func (r *resolver) object(fields map[string]json.RawMessage, depth int) (_ json.RawMessage, err error) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name], err = r.value(fields[name], depth+1); err != nil {
			return nil, errors.Wrapf(err, "%s", name)
		}
	}
	return json.Marshal(fields)
}

func (r *resolver) secret(reference map[string]json.RawMessage) (json.RawMessage, error) {
	field, read := envField, fromEnv
	if reference[fileField] != nil {
		field, read = fileField, r.fromFile
	}
	var name string
	if len(reference) != 1 || json.Unmarshal(reference[field], &name) != nil || name == "" {
		return nil, errors.Newf("a secret is written {%s: NAME}, with no other field", field)
	}
	value, err := read(name)
	switch r.room -= len(value); {
	case err != nil:
		return nil, err
	case r.room < 0:
		return nil, errTooLarge
	case value == "" || !utf8.ValidString(value):
		return nil, errors.Newf("the secret %s is empty, or is not UTF-8 text", name)
	}
	return json.Marshal(value)
}

func fromEnv(name string) (string, error) {
	if !strings.HasPrefix(name, envPrefix) {
		return "", errors.Newf("a job may read only variables whose names begin with %s", envPrefix)
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.Newf("the variable %s is not set on this node", name)
	}
	return value, nil
}

// fromFile drops the byte-order mark and the last line's end that an editor may have added.
func (r *resolver) fromFile(name string) (string, error) {
	if r.dir == "" {
		return "", errors.New("this node has no --secrets-dir")
	}
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return "", errors.Wrap(err, "the secrets folder")
	}
	defer func() { _ = root.Close() }()
	switch info, err := root.Stat(name); {
	case err != nil:
		return "", errors.Wrap(err, "look in the secrets folder")
	case !info.Mode().IsRegular():
		return "", errors.Newf("the secret %s is not a file", name)
	case info.Size() > maxBytes:
		return "", errTooLarge
	}
	data, err := root.ReadFile(name)
	return strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n"), err
}
