package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// wellFormed is what a header can carry, and too long to guess.
var wellFormed = regexp.MustCompile(`^[!-~]{16,512}$`)

const fileHint = "each line is a role (reader, worker or admin), a space, and a token such as 'openssl rand -hex 32' prints"

type digest = [sha256.Size]byte

type token struct {
	digest digest
	role   Role
}

// Tokens are those that a daemon accepts. With none, every caller is an admin.
type Tokens []token

// A Source gives the tokens as their file last had them. A nil one has none.
type Source func() Tokens

// Require is [Tokens.Require] with the current tokens.
func (current Source) Require(need Role, authorization []string) error {
	var tokens Tokens
	if current != nil {
		tokens = current()
	}
	return tokens.Require(need, authorization)
}

// Parse reads lines of the form "ROLE TOKEN". A word that begins with # starts a comment.
func Parse(file string) (Tokens, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	var tokens Tokens
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		t, err := tokens.parseNext(words)
		if err != nil {
			return nil, errors.WithHint(errors.Wrapf(err, "line %d", i+1), fileHint)
		}
		tokens = append(tokens, t)
	}
	if len(tokens) == 0 {
		return nil, errors.WithHint(errors.New("it has no tokens"), fileHint)
	}
	return tokens, nil
}

func (ts Tokens) parseNext(words []string) (token, error) {
	role := Role(slices.Index(roleNames[:], words[0]))
	switch {
	case len(words) != 2 || role < Reader || role > Admin:
		return token{}, errors.New("it is not a role and a token")
	case !wellFormed.MatchString(words[1]):
		return token{}, errors.New("a token must be 16 to 512 printable ASCII characters")
	case ts.roleOf(words[1]) != Anyone:
		return token{}, errors.New("an earlier line has the same token")
	}
	return token{sha256.Sum256([]byte(words[1])), role}, nil
}

// roleOf takes the same time whichever token matches, and however much of one does.
func (ts Tokens) roleOf(secret string) Role {
	given, role := sha256.Sum256([]byte(secret)), int(Anyone)
	for _, t := range ts {
		role = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(given[:], t.digest[:]), int(t.role), role)
	}
	return Role(role)
}

// Require returns nil if the values of a call's Authorization header give it the role, and otherwise
// a gRPC status: UNAUTHENTICATED or PERMISSION_DENIED.
func (ts Tokens) Require(need Role, authorization []string) error {
	const hint = "give a token from the daemon's --auth-file: by --token-file or METAD_TOKEN, or in the header Authorization: Bearer TOKEN"
	switch {
	case need == Nobody:
		return refuse(codes.PermissionDenied, "this is a bug in metad", "the call has not been given a role")
	case need == Anyone || len(ts) == 0:
		return nil
	case len(authorization) == 0:
		return refuse(codes.Unauthenticated, hint, "the daemon needs a token")
	}
	scheme, secret, _ := strings.Cut(authorization[0], " ")
	switch has := ts.roleOf(strings.TrimSpace(secret)); {
	case has == Anyone || len(authorization) > 1 || !strings.EqualFold(scheme, "Bearer"):
		return refuse(codes.Unauthenticated, hint, "the daemon does not know the token")
	case has < need:
		return refuse(codes.PermissionDenied, "give a token with the role "+need.String(),
			"the call needs the role "+need.String()+", and the token has the role "+has.String())
	}
	return nil
}

func refuse(code codes.Code, hint, message string) error {
	s := status.New(code, message)
	if detailed, err := s.WithDetails(&metadv1.ErrorDetail{Hint: hint, NotApplied: true}); err == nil {
		s = detailed
	}
	return s.Err()
}
