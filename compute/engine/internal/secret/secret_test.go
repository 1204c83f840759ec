package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func folder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "secrets")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "kafka"), 0o700))
	for name, text := range map[string]string{
		"kafka/password": "\ufeffp \"w\"\r\n", "empty": "\n", "binary": "\xff", "large": strings.Repeat("x", maxBytes/2+1), "../outside": "x",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Symlink("../outside", filepath.Join(dir, "link")))
	return dir
}

func TestSecretsAreFilledInAtAnyDepth(t *testing.T) {
	t.Setenv("METAD_SECRET_USER", "app")
	resolved, err := Resolve([]byte(`{"n": 12345678901234567890, "none": null, "users": [{"secret_env": "METAD_SECRET_USER"}, 1],
		"sasl": {"password": {"secret_file": "kafka/password"}}}`), folder(t))
	require.NoError(t, err)
	require.Equal(t, `{"n":12345678901234567890,"none":null,"sasl":{"password":"p \"w\""},"users":["app",1]}`, string(resolved))
}

func TestOtherConfigsAreLeftAlone(t *testing.T) {
	for _, config := range []string{``, `{"b": 1,  "a": 2}`, `secret_env`, `{"path":"secret_file"}`} {
		resolved, err := Resolve([]byte(config), "")
		require.NoError(t, err)
		require.Equal(t, config, string(resolved))
	}
}

func TestOnlyWhatIsSetAsideForJobsIsRead(t *testing.T) {
	t.Setenv("SOME_SETTING", "x")
	dir := folder(t)
	for reference, want := range map[string]string{
		`{"secret_env": "SOME_SETTING"}`:                       "only variables whose names begin with METAD_SECRET_",
		`{"secret_env": "METAD_SECRET_UNSET"}`:                 "a: b: the variable METAD_SECRET_UNSET is not set",
		`{"secret_file": "../outside"}`:                        "escapes",
		`{"secret_file": "link"}`:                              "escapes",
		`{"secret_file": "missing"}`:                           "no such file",
		`{"secret_file": "kafka"}`:                             "not a file",
		`{"secret_file": "empty"}`:                             "is empty",
		`{"secret_file": "binary"}`:                            "not UTF-8",
		`[{"secret_file": "large"}, {"secret_file": "large"}]`: "over 1 MiB",
		`{"secret_file": 1}`:                                   "is written {secret_file: NAME}",
		`{"secret_env": "METAD_SECRET_A", "default": "x"}`:     "no other field",
	} {
		_, err := Resolve([]byte(`{"a": {"b": `+reference+`}}`), dir)
		require.ErrorContains(t, err, want, reference)
	}
	_, err := Resolve([]byte(`{"a": {"secret_file": "kafka/password"}}`), "")
	require.ErrorContains(t, err, "no --secrets-dir")
}
