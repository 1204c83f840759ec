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

var (
	// wellFormed is what a header can carry, and too long to guess.
	wellFormed = regexp.MustCompile(`^[!-~]{16,512}$`)
	wellNamed  = regexp.MustCompile(`^[\pL\pN._@-]{1,64}$`)
)

const fileHint = "each line is a role (reader, worker, backup or admin), a token such as 'openssl rand -hex 32' prints, " +
	"and a name for the token if you like"

// anonymous is the name of every caller of a daemon that has no tokens.
const anonymous = "anonymous"

type digest = [sha256.Size]byte

type token struct {
	digest digest
	role   Role
	// name is the role's, unless the file gives another.
	name string
}

// Tokens are those that a daemon accepts. With none, every caller is an admin.
type Tokens []token

// Parse reads lines of the form "ROLE TOKEN [NAME]". A word that begins with # starts a comment.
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
	if len(words) == 2 {
		words = append(words, words[0])
	}
	switch {
	case len(words) != 3 || role < Reader || role > Admin:
		return token{}, errors.New("it is not a role and a token")
	case !wellFormed.MatchString(words[1]):
		return token{}, errors.New("a token must be 16 to 512 printable ASCII characters")
	case !wellNamed.MatchString(words[2]):
		return token{}, errors.New("a name must be 1 to 64 letters, digits, and any of . _ @ -")
	case words[2] == words[1] || ts.find(words[2]).role != Anyone:
		return token{}, errors.New("its name is a token, which events would show to every reader")
	case ts.find(words[1]).role != Anyone:
		return token{}, errors.New("an earlier line has the same token")
	}
	return token{sha256.Sum256([]byte(words[1])), role, words[2]}, nil
}

// find takes the same time whichever token matches, and however much of one does. With no match, the role is Anyone.
func (ts Tokens) find(secret string) token {
	given, at := sha256.Sum256([]byte(secret)), -1
	for i, t := range ts {
		at = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(given[:], t.digest[:]), i, at)
	}
	if at < 0 {
		return token{}
	}
	return ts[at]
}

// require checks that the values of a call's Authorization header give it the role. It returns the caller's name,
// if that is known, and a refusal as a gRPC status: UNAUTHENTICATED or PERMISSION_DENIED.
func (ts Tokens) require(need Role, authorization []string) (caller string, err error) {
	const hint = "give a token from the daemon's --auth-file: by --token-file or METAD_TOKEN, or in the header Authorization: Bearer TOKEN"
	switch {
	case need == Nobody:
		return "", refuse(codes.PermissionDenied, "this is a bug in metad", "the call has not been given a role")
	case need == Anyone || len(ts) == 0:
		return anonymous, nil
	case len(authorization) == 0:
		return "", refuse(codes.Unauthenticated, hint, "the daemon needs a token")
	}
	scheme, secret, _ := strings.Cut(authorization[0], " ")
	t := ts.find(strings.TrimSpace(secret))
	switch {
	case t.role == Anyone || len(authorization) > 1 || !strings.EqualFold(scheme, "Bearer"):
		return "", refuse(codes.Unauthenticated, hint, "the daemon does not know the token")
	case !t.role.includes(need):
		return t.name, refuse(codes.PermissionDenied, "give a token with the role "+need.String(),
			"the call needs the role "+need.String()+", and the token has the role "+t.role.String())
	}
	return t.name, nil
}

func refuse(code codes.Code, hint, message string) error {
	s := status.New(code, message)
	if detailed, err := s.WithDetails(&metadv1.ErrorDetail{Hint: hint, NotApplied: true}); err == nil {
		s = detailed
	}
	return s.Err()
}
