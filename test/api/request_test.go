package api

import (
	"strings"

	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

var arrows = map[string]metadv1.EdgeType{
	"->": metadv1.EdgeType_EDGE_TYPE_HASH, "=>": metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE,
	"*>": metadv1.EdgeType_EDGE_TYPE_BROADCAST, "1>": metadv1.EdgeType_EDGE_TYPE_SIMPLE,
}

// graph returns a job of pass fragments, from chains such as "other/x => y -> z". See arrows.
func graph(name, parallelism string, chains ...string) *metadv1.JobSpec {
	spec, seen := &metadv1.JobSpec{Name: name, Parallelism: parallelism}, map[string]bool{}
	for _, chain := range chains {
		words := strings.Fields(chain)
		for i, word := range words {
			if kind, isArrow := arrows[word]; isArrow {
				spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: words[i-1], To: words[i+1], Type: kind})
			} else if !seen[word] && !strings.Contains(word, "/") {
				spec.Fragments, seen[word] = append(spec.Fragments, &metadv1.FragmentSpec{Name: word}), true
			}
		}
	}
	return spec
}

func single(name string) *metadv1.JobSpec {
	spec := graph(name, "", "f")
	spec.Fragments[0].Distribution = metadv1.Distribution_DISTRIBUTION_SINGLE
	return spec
}

// A change is a request that has yet to be sent, for cluster.refused or Admin.Must.
type change = func() (*metadv1.Outcome, error)

func (c *cluster) creating(spec *metadv1.JobSpec) change {
	return func() (*metadv1.Outcome, error) {
		return c.Jobs.CreateJob(c.Ctx(), &metadv1.CreateJobRequest{Spec: spec})
	}
}

func (c *cluster) updating(request *metadv1.UpdateJobRequest) change {
	return func() (*metadv1.Outcome, error) { return c.Jobs.UpdateJob(c.Ctx(), request) }
}

func (c *cluster) dropping(job string, force bool) change {
	return func() (*metadv1.Outcome, error) {
		return c.Jobs.DropJob(c.Ctx(), &metadv1.DropJobRequest{Job: job, Force: force})
	}
}

func (c *cluster) rescheduling(plan string, rest ...*metadv1.RescheduleRequest) change {
	request := &metadv1.RescheduleRequest{PlanText: plan}
	for _, fields := range rest {
		proto.Merge(request, fields)
	}
	return func() (*metadv1.Outcome, error) { return c.Scale.Reschedule(c.Ctx(), request) }
}

func (c *cluster) scaling(job, parallelism string) change {
	return func() (*metadv1.Outcome, error) {
		return c.Scale.ScaleJob(c.Ctx(), &metadv1.ScaleJobRequest{Job: job, Parallelism: parallelism})
	}
}

func (c *cluster) removing(worker string) change {
	return func() (*metadv1.Outcome, error) {
		return c.Cluster.RemoveWorkers(c.Ctx(), &metadv1.RemoveWorkersRequest{Workers: []string{worker}})
	}
}

func (c *cluster) suspend(job string, force bool) *metadv1.Outcome {
	c.t.Helper()
	return c.Must(c.Jobs.SuspendJob(c.Ctx(), &metadv1.SuspendJobRequest{Job: job, Force: force}))
}

func (c *cluster) resume(job string) {
	c.t.Helper()
	c.Must(c.Jobs.ResumeJob(c.Ctx(), &metadv1.ResumeJobRequest{Job: job}))
}

// meanwhile sends a change in the background.
func meanwhile(send change) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := send()
		done <- err
	}()
	return done
}
