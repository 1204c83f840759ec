package operator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/builtin"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/fields"
	"github.com/metad/metad/compute/engine/internal/secret"
)

var builtinSources = []string{"files", "sequence"}

// nameOf returns the name of a fragment's operator.
func nameOf(f compute.Fragment) string { return cmp.Or(f.Operator, "pass") }

// CheckNames refuses an operator of the user's that has the name of another.
func CheckNames(operators map[string]define.Operator, sources map[string]NewSource) error {
	own := builtin.Operators(nil, nil)
	for _, name := range slices.Sorted(maps.Keys(operators)) {
		if _, taken := own[name]; taken || name == "" || sources[name] != nil || slices.Contains(builtinSources, name) {
			return errors.Newf("an operator cannot be named %q: another has that name", name)
		}
	}
	return nil
}

// New returns the operator of a fragment.
func New(env Env, f compute.Fragment) (Operator, error) {
	name := nameOf(f)
	text, err := secret.Resolve(f.Config, env.SecretsDir)
	if err != nil {
		return nil, errors.Wrapf(err, "fragment %s: config", f.Name)
	}
	config, err := fields.Parse(text)
	if err != nil {
		return nil, errors.Wrapf(err, "fragment %s", f.Name)
	}
	config.Strict = f.FirstEpoch == 0 // it has not run yet
	operators := builtin.Operators(env.Files, env.Tap)
	maps.Copy(operators, env.Operators)

	var op Operator
	definition, defined := operators[name]
	switch {
	case defined:
		op, err = newDefined(env, name, definition, config.Rest())
	case env.Sources[name] != nil || slices.Contains(builtinSources, name):
		op = newSource(env, name, config)
		err = config.Check()
	default:
		known := slices.Concat(builtinSources, slices.Collect(maps.Keys(operators)), slices.Collect(maps.Keys(env.Sources)))
		slices.Sort(known)
		return nil, errors.Newf("fragment %s: unknown operator %q; this engine has %s", f.Name, name, strings.Join(known, ", "))
	}
	switch {
	case err != nil:
		return nil, errors.Wrapf(err, "fragment %s: operator %s", f.Name, name)
	case !defined && !f.Source:
		return nil, errors.Newf("fragment %s: operator %s reads splits, so the fragment needs source: true", f.Name, name)
	case defined && f.Source:
		return nil, errors.Newf("fragment %s: operator %s has no splits, so the fragment cannot be a source", f.Name, name)
	}
	return op, nil
}

func newDefined(env Env, name string, definition define.Operator, config []byte) (Operator, error) {
	build := func() (define.Logic, error) { return define.Build(definition, config) }
	switch logic, err := build(); {
	case err != nil:
		return nil, err
	case logic.OpenSink != nil:
		return newSinking(env, logic), nil
	case logic.State != nil:
		return &keyed{env: env, name: name, build: build}, nil
	default:
		return stateless{build: build}, nil
	}
}

// newSource leaves its errors in c.
func newSource(env Env, name string, c *fields.Config) Operator {
	rate := c.Number("rate")
	switch name {
	case "files":
		return newReading(env, rate, &files{
			root: env.Files, store: env.State, path: c.Path(env.Files), follow: c.Flag("follow"),
			skipMissing: c.Flag("skip_missing"), skipLost: c.Flag("skip_lost"),
		})
	case "sequence":
		return newReading(env, rate, sequence{splits: c.Count("splits", 1), records: c.Count("records", 0), keys: c.Count("keys", 0)})
	}
	source, err := env.Sources[name](c.Rest())
	c.Fail(err)
	return newReading(env, rate, source)
}
