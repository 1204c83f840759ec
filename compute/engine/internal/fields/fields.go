// Package fields reads the configs of the engine's own operators.
package fields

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

// Config is a fragment's JSON object. An operator takes the fields that it knows, and
// Check then reports the first mistake. Errors are logged, so they quote no value but a path.
type Config struct {
	fields map[string]json.RawMessage
	known  []string
	err    error
	// Strict makes "" a mistake. Otherwise it counts as missing, as it does in jobs that the first release stored.
	Strict bool
}

// Parse takes an empty config for an empty object.
func Parse(data []byte) (*Config, error) {
	c := &Config{}
	if len(bytes.TrimSpace(data)) > 0 && json.Unmarshal(data, &c.fields) != nil {
		return nil, errors.New("config must be a JSON object")
	}
	return c, nil
}

// Fail notes a mistake, unless it is nil.
func (c *Config) Fail(err error) { c.err = cmp.Or(c.err, err) }

// text takes a scalar, quoted or not. A missing one is "".
func (c *Config) text(name string) string {
	raw := c.fields[name]
	delete(c.fields, name)
	c.known = append(c.known, name)
	var text string
	switch {
	case len(raw) == 0 || json.Unmarshal(raw, &text) == nil:
		if c.Strict && len(raw) > 0 && raw[0] == '"' && strings.TrimSpace(text) == "" {
			c.Fail(errors.Newf("config field %s is empty: give it a value, or leave it out", name))
		}
		return text
	case raw[0] == '{' || raw[0] == '[':
		c.Fail(errors.Newf("config field %s must be a single value", name))
		return ""
	}
	return string(raw)
}

// Flag takes true or false. A missing one is false.
func (c *Config) Flag(name string) bool {
	text := c.text(name)
	flag, err := strconv.ParseBool(cmp.Or(text, "false"))
	if err != nil {
		c.Fail(errors.Newf("config field %s must be true or false", name))
	}
	return flag
}

// Number takes a number that is not negative. A missing one is 0.
func (c *Config) Number(name string) float64 { return c.parse(name, c.text(name)) }

// Count takes a whole number that is not negative.
func (c *Config) Count(name string, otherwise int64) int64 {
	text := c.text(name)
	if text == "" {
		return otherwise
	}
	n := c.parse(name, text)
	if n != math.Trunc(n) {
		c.Fail(errors.Newf("config field %s must be a whole number", name))
	}
	return int64(n)
}

func (c *Config) parse(name, text string) float64 {
	n, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(text), "0"), 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > 1e15 {
		c.Fail(errors.Newf("config field %s must be a number from 0 to 1e15", name))
		return 0
	}
	return n
}

// Duration takes a duration, which is required.
func (c *Config) Duration(name string) time.Duration {
	d, err := time.ParseDuration(c.text(name))
	if err != nil || d < 0 || d > time.Hour {
		c.Fail(errors.Newf("config field %s must be a duration from 0 to 1h, such as 2ms", name))
	}
	return d
}

// Path takes the field of that name. It need not exist yet, but must lie within root.
func (c *Config) Path(root *os.Root) string {
	path := c.text("path")
	switch {
	case path == "":
		c.Fail(errors.New("config field path is required"))
	case !filepath.IsLocal(path):
		c.Fail(errors.Newf("path %q leaves the files root; give it relative to that folder", path))
	default:
		_, err := root.Stat(filepath.Clean(path))
		c.Fail(errors.Wrapf(durable.IgnoreMissing(err), "path %q cannot be reached within the files root", path))
	}
	return filepath.Clean(path)
}

// Folder is Path, for one that is to be written in.
func (c *Config) Folder(root *os.Root) string {
	path := c.Path(root)
	if info, err := root.Stat(path); err == nil && !info.IsDir() {
		c.Fail(errors.Newf("path %q is a file, and must be a folder", path))
	}
	return path
}

// Rest takes all remaining fields, as a JSON object.
func (c *Config) Rest() []byte {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, c.fields)
	c.fields = nil
	data, err := json.Marshal(fields)
	c.Fail(err)
	return data
}

// Check returns the first mistake. It puts an unknown field first, since a misspelt one also causes other errors.
func (c *Config) Check() error {
	if len(c.fields) == 0 {
		return c.err
	}
	slices.Sort(c.known)
	return errors.Newf("unknown config field %q; it takes %s", slices.Sorted(maps.Keys(c.fields))[0], cmp.Or(strings.Join(c.known, ", "), "none"))
}
