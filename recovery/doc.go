// Package recovery decides where a dataflow's actors go when their workers cannot run them.
//
// An actor must move if its worker is lost or forgotten, or came back with labels that its
// placement rules out, or with a max_actors that it no longer fits under.
//
//   - Fixed, custom and single groups keep their actors' ids, vnodes and splits. Only the worker
//     changes, and the actors are spread over the survivors.
//   - Adaptive groups shrink to what is left, moving the fewest vnodes. One with nothing left starts
//     again wherever there is room, no larger than it was. They also make way for the others.
//   - No_shuffle partners stay together, and caps and placements hold.
//   - Cordoned and draining workers keep their actors, and get no new ones.
//
// A plan covers the whole dataflow or nothing. The package does no I/O, and gives equal plans for
// equal inputs. It is one of metad's own layers.
package recovery
