// Package warming has state copied to the workers that a plan will give it to, before the plan is
// accepted. The change's own barrier then leaves them only the last epochs to load.
//
// A move is the copies that one plan needs: one for each fragment and worker that gains vnodes. It goes
// in rounds. Each round pins the committed epoch and brings every copy up to it, and the rounds end
// when no newer epoch has committed, or when they have stopped getting smaller. A plan that moves
// little state has no move, and waits for nothing.
//
// A move holds no dataflow and stores nothing, so checkpoints, other changes and recoveries go on
// beside it, and a new leader knows nothing of it. Its owner hears when it is ready or has failed, and
// also when the cluster has changed, since the plan may then be out of date.
package warming
