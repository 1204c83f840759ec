package auth

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Roles are tested against a daemon in test/security.

const secret = "0123456789abcdef"

func TestAFileAsPeopleSaveIt(t *testing.T) {
	tokens, err := Parse("\ufeff# who may call\r\n\r\n  admin\t" + secret + "  # ops\r\nreader " + secret + "#2")
	require.NoError(t, err)
	require.Equal(t, Admin, tokens.find(secret).role)
	require.Equal(t, Reader, tokens.find(secret+"#2").role)
}

func TestAFileAsPowerShellSavesIt(t *testing.T) {
	file, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("admin " + secret + "\r\n")
	require.NoError(t, err)
	tokens, err := Parse(file)
	require.NoError(t, err)
	require.Equal(t, Admin, tokens.find(secret).role)
}

func TestABadFileIsRefusedAndNotQuoted(t *testing.T) {
	for file, want := range map[string]string{
		"# none yet":                             "it has no tokens",
		secret:                                   "line 1: it is not a role and a token",
		"\n" + secret + " admin":                 "line 2: it is not a role and a token",
		"anyone " + secret:                       "line 1: it is not a role and a token",
		"nobody " + secret:                       "line 1: it is not a role and a token",
		"admin " + secret + " two words":         "line 1: it is not a role and a token",
		"admin " + secret + " " + secret:         "line 1: its name is a token, which events would show to every reader",
		"admin " + secret + " <b>":               "line 1: a name must be 1 to 64 letters, digits, and any of . _ @ -",
		"admin " + secret[1:]:                    "line 1: a token must be 16 to 512 printable ASCII characters",
		"admin é" + secret:                       "line 1: a token must be 16 to 512 printable ASCII characters",
		"reader " + secret + "\nadmin " + secret: "line 2: an earlier line has the same token",
	} {
		_, err := Parse(file)
		require.EqualError(t, err, want, file)
	}
}

func TestOnlyOneWholeBearerTokenCounts(t *testing.T) {
	tokens, err := Parse("admin " + secret)
	require.NoError(t, err)
	caller, err := tokens.require(Admin, []string{"bearer  " + secret})
	require.NoError(t, err)
	require.Equal(t, "admin", caller, "a token with no name goes by its role")
	for _, header := range [][]string{
		nil, {""}, {"Bearer"}, {"Bearer "}, {secret}, {"Basic " + secret},
		{"Bearer " + secret[:15]}, {"Bearer " + secret + "0"}, {"Bearer " + secret, "Bearer other"},
	} {
		_, err := tokens.require(Reader, header)
		require.Equal(t, codes.Unauthenticated, status.Code(err), "%q", header)
	}
}

func TestACallWithNoRoleIsClosedToAll(t *testing.T) {
	tokens, err := Parse("admin " + secret)
	require.NoError(t, err)
	for _, accepted := range []Tokens{nil, tokens} {
		_, err := accepted.require(Needed("/metad.v1.JobService/New"), []string{"Bearer " + secret})
		require.Equal(t, codes.PermissionDenied, status.Code(err))
	}
}

func TestRefusalsAreLoggedAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, err := Parse("reader " + secret + " grafana")
		require.NoError(t, err)
		var log strings.Builder
		checker := NewChecker(func() Tokens { return tokens }, slog.New(slog.NewTextHandler(&log, nil)))
		refuse := func() {
			_, err := checker.Require(Admin, Call{Target: "/Drop", From: "10.0.0.1:7", Authorization: []string{"Bearer " + secret}})
			require.Equal(t, codes.PermissionDenied, status.Code(err))
		}
		for range 1000 {
			refuse()
		}
		require.Equal(t, refusalBurst, strings.Count(log.String(), "call=/Drop from=10.0.0.1:7 caller=grafana"))
		time.Sleep(time.Second) // on the test's own clock
		refuse()
		require.Contains(t, log.String(), "unlogged_before=990\n")
		require.NotContains(t, log.String(), secret)
	})
}
