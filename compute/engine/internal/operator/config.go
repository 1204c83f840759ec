package operator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/internal/durable"
)

// config is a fragment's JSON object. An operator takes the fields that it knows, and
// check then reports the first mistake. Errors are logged, so they quote no value but a path.
type config struct {
	fields map[string]json.RawMessage
	known  []string
	err    error
}

func parseConfig(data []byte) (*config, error) {
	c := &config{}
	if len(bytes.TrimSpace(data)) > 0 && json.Unmarshal(data, &c.fields) != nil {
		return nil, errors.New("config must be a JSON object")
	}
	return c, nil
}

func (c *config) fail(err error) { c.err = cmp.Or(c.err, err) }

// text takes a scalar, quoted or not. A missing one is "".
func (c *config) text(name string) string {
	raw := c.fields[name]
	delete(c.fields, name)
	c.known = append(c.known, name)
	var text string
	switch {
	case len(raw) == 0 || json.Unmarshal(raw, &text) == nil:
		return text
	case raw[0] == '{' || raw[0] == '[':
		c.fail(errors.Newf("config field %s must be a single value", name))
		return ""
	}
	return string(raw)
}

func (c *config) flag(name string) bool {
	text := c.text(name)
	flag, err := strconv.ParseBool(cmp.Or(text, "false"))
	if err != nil {
		c.fail(errors.Newf("config field %s must be true or false", name))
	}
	return flag
}

func (c *config) number(name string) float64 { return c.parse(name, c.text(name)) }

func (c *config) count(name string, otherwise int64) int64 {
	text := c.text(name)
	if text == "" {
		return otherwise
	}
	n := c.parse(name, text)
	if n != math.Trunc(n) {
		c.fail(errors.Newf("config field %s must be a whole number", name))
	}
	return int64(n)
}

func (c *config) parse(name, text string) float64 {
	n, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(text), "0"), 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > 1e15 {
		c.fail(errors.Newf("config field %s must be a number from 0 to 1e15", name))
		return 0
	}
	return n
}

func (c *config) duration(name string) time.Duration {
	d, err := time.ParseDuration(c.text(name))
	if err != nil || d < 0 || d > time.Hour {
		c.fail(errors.Newf("config field %s must be a duration from 0 to 1h, such as 2ms", name))
	}
	return d
}

// path takes the field of that name. It need not exist yet, but must lie within root.
func (c *config) path(root *os.Root) string {
	path := c.text("path")
	switch {
	case path == "":
		c.fail(errors.New("config field path is required"))
	case !filepath.IsLocal(path):
		c.fail(errors.Newf("path %q leaves the files root; give it relative to that folder", path))
	default:
		_, err := root.Stat(filepath.Clean(path))
		c.fail(errors.Wrapf(durable.IgnoreMissing(err), "path %q cannot be reached within the files root", path))
	}
	return filepath.Clean(path)
}

// folder is path, for one that is to be written in.
func (c *config) folder(root *os.Root) string {
	path := c.path(root)
	if info, err := root.Stat(path); err == nil && !info.IsDir() {
		c.fail(errors.Newf("path %q is a file, and must be a folder", path))
	}
	return path
}

// rest takes all remaining fields, as a JSON object.
func (c *config) rest() []byte {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, c.fields)
	c.fields = nil
	data, err := json.Marshal(fields)
	c.fail(err)
	return data
}

// check puts an unknown field first, since a misspelt one also causes other errors.
func (c *config) check() error {
	if len(c.fields) == 0 {
		return c.err
	}
	slices.Sort(c.known)
	return errors.Newf("unknown config field %q; it takes %s", slices.Sorted(maps.Keys(c.fields))[0], cmp.Or(strings.Join(c.known, ", "), "none"))
}
