package client

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func TestACallThatGivesUpNamesTheBestCause(t *testing.T) {
	answer := func(message string, detail *metadv1.ErrorDetail) error {
		s, err := status.New(codes.Unavailable, message).WithDetails(detail)
		require.NoError(t, err)
		return s.Err()
	}
	var (
		dead     = status.Error(codes.Unavailable, "connection refused")
		redirect = answer("a leads", &metadv1.ErrorDetail{Leader: "a"})
		vacant   = answer("no leader yet", &metadv1.ErrorDetail{})
		noQuorum = answer("no quorum", &metadv1.ErrorDetail{Hint: "mend etcd"})
	)
	for name, c := range map[string]struct {
		failures []failure
		want     error
	}{
		"the dead daemon is asked last":  {[]failure{{"a", noQuorum}, {"b", vacant}, {"c", dead}}, noQuorum},
		"the dead daemon is asked first": {[]failure{{"c", dead}, {"b", vacant}, {"a", noQuorum}}, noQuorum},
		"the named leader is dead":       {[]failure{{"b", redirect}, {"a", dead}, {"c", redirect}}, dead},
		"the daemon has died since":      {[]failure{{"a", noQuorum}, {"a", dead}}, dead},
	} {
		var r route
		for _, f := range c.failures {
			r.remember(f.addr, f.err)
		}
		require.Equal(t, c.want, r.cause(), name)
	}
}
