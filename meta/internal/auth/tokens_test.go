package auth

import (
	"testing"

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
	require.Equal(t, Admin, tokens.roleOf(secret))
	require.Equal(t, Reader, tokens.roleOf(secret+"#2"))
}

func TestAFileAsPowerShellSavesIt(t *testing.T) {
	file, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("admin " + secret + "\r\n")
	require.NoError(t, err)
	tokens, err := Parse(file)
	require.NoError(t, err)
	require.Equal(t, Admin, tokens.roleOf(secret))
}

func TestABadFileIsRefusedAndNotQuoted(t *testing.T) {
	for file, want := range map[string]string{
		"# none yet":                             "it has no tokens",
		secret:                                   "line 1: it is not a role and a token",
		"\n" + secret + " admin":                 "line 2: it is not a role and a token",
		"anyone " + secret:                       "line 1: it is not a role and a token",
		"nobody " + secret:                       "line 1: it is not a role and a token",
		"admin " + secret + " " + secret:         "line 1: it is not a role and a token",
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
	require.NoError(t, tokens.Require(Admin, []string{"bearer  " + secret}))
	for _, header := range [][]string{
		nil, {""}, {"Bearer"}, {"Bearer "}, {secret}, {"Basic " + secret},
		{"Bearer " + secret[:15]}, {"Bearer " + secret + "0"}, {"Bearer " + secret, "Bearer other"},
	} {
		require.Equal(t, codes.Unauthenticated, status.Code(tokens.Require(Reader, header)), "%q", header)
	}
}

func TestACallWithNoRoleIsClosedToAll(t *testing.T) {
	tokens, err := Parse("admin " + secret)
	require.NoError(t, err)
	for _, accepted := range []Tokens{nil, tokens} {
		err := accepted.Require(Needed("/metad.v1.JobService/New"), []string{"Bearer " + secret})
		require.Equal(t, codes.PermissionDenied, status.Code(err))
	}
}
