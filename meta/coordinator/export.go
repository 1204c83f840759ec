package coordinator

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

// Spec returns a job's definition, configs included. An update to it changes nothing.
func (v *View) Spec(j *catalog.Job) *metadv1.JobSpec { return wire.EncodeSpec(v.Catalog, j) }
