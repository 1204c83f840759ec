package reviews

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

// An inquiry is a question on its way to a verdict.
type inquiry struct {
	Question
	id uint64
	// asked are the streams that it was sent on, the last of them at askedAt.
	asked    []*wire.Session
	askedAt  time.Time
	deadline time.Time

	result result
	// verdict and judge are set if the result is judged.
	verdict *metadv1.Verdict
	judge   string
	// workers names those that could have answered, if none did.
	workers []string
}

// A result says how an inquiry has ended.
type result int

const (
	open result = iota
	judged
	// incapable says that the job's workers do not review, as those of the first release do not.
	incapable
	// noWorker says that no worker that could run the job is alive.
	noWorker
	timedOut
)
