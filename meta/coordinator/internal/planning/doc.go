// Package planning takes a task from what it wants to a change that is under way.
//
//	intent -> proposal -> review -> warming -> acceptance -> change
//
// An Intent is a pure function from a cluster to a Proposal. A small one runs within the step. A large
// one is handed to the driver with a snapshot of the head, and its task holds no dataflow meanwhile,
// so checkpoints go on. At most one dry run and one real change are out at a time, which bounds both
// the CPU and the memory that planning takes.
//
// Workers review a proposal that redefines a job, or lays out a suspended one. Its task holds no dataflow
// meanwhile either.
//
// Acceptance claims the proposal's dataflows, checks that what the plan read still stands, and gives
// it fresh ids and the splits as they are by then. If it does not stand, the intent is planned again.
//
// A proposal that moves much state is not accepted until package warming has had that state copied.
// Its task holds no dataflow meanwhile, and the proposal is checked again afterwards.
package planning
