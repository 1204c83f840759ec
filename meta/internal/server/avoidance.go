package server

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// maxAvoidedWarnings bounds the workers that a status names.
const maxAvoidedWarnings = 5

// describeAvoidance returns nil unless the worker is avoided.
func describeAvoidance(c *catalog.Catalog, w *catalog.Worker) *metadv1.Avoidance {
	if !w.Avoided() {
		return nil
	}
	d := &metadv1.Avoidance{Reason: presentable(w.Avoidance.Reason), Until: timestamppb.New(w.Avoidance.Until), AllJobs: w.Avoidance.All}
	for _, id := range w.Avoidance.Jobs {
		if j := c.Job(id); j != nil {
			d.Jobs = append(d.Jobs, j.Name)
		}
	}
	return d
}

// noteAvoided counts the avoided workers in a status, and warns of the first few.
func noteAvoided(status *metadv1.Status, c *catalog.Catalog) {
	for w := range c.Workers() {
		if !w.Avoided() {
			continue
		}
		if status.AvoidedWorkers++; status.AvoidedWorkers <= maxAvoidedWarnings {
			status.Warnings = append(status.Warnings,
				presentable(fmt.Sprintf("worker %s is avoided until %s: %s", w.Name, w.Avoidance.Until.Format(time.RFC3339), w.Avoidance.Reason)))
		}
	}
}
