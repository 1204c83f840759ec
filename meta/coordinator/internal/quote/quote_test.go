package quote

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnErrorHidesConfigs(t *testing.T) {
	const config = `{"db":{"hosts":["db.one","db.one.two"],"password":"a\"b\\c-dé"},"mode":"on","path":"input/words"}`
	long := strings.Repeat("0123456789", 300)
	for text, want := range map[string]string{
		"cannot use " + config + ", sorry":       "cannot use [config], sorry",
		fmt.Sprintf("cannot use %q", config):     `cannot use "[config]"`,
		`a"b\c-dé is wrong for db.one.two`:       "[config.password] is wrong for [config.hosts]",
		fmt.Sprintf("%q is wrong", `a"b\c-dé`):   `"[config.password]" is wrong`,
		"not JSON: user=root password=swordfish": "not JSON: [config]",
		"cut short: " + long:                     "cut short: [config]...",
		"no input/words on this worker é":        "no input/words on this worker é",
	} {
		require.Equal(t, want, Error(text, []string{config, "", "user=root password=swordfish", long}))
	}
}
