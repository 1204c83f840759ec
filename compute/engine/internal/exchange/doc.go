// Package exchange moves records and barriers along edges, within a process and
// between processes.
//
// An edge has one link for each pair of workers, whatever their number of actors. A
// fragment's actors on a worker share an Outlet, with the sending ends of its links,
// and an Inlet, with the receiving ends.
//
//   - A link delivers each frame once, in order. Frames are numbered and kept until
//     acknowledged, so a broken stream resumes exactly.
//   - Each link has a window of its own. A full one blocks its senders and no one else.
//   - A window holds what the link's receivers process in about a tenth of a second, their queues
//     included, so a barrier gets through back-pressure soon. A link with a node of the first
//     release has a fixed one, and carries no record whose key is not its value.
//   - Nothing waits for a batch to fill: a message is whatever gathered while the last
//     one was being sent.
//   - A link that has delivered a barrier rests until its Inlet has aligned and resumed.
//   - A link's name includes its run, so nothing from a zombie is ever delivered.
//   - Node.Ping shows whether a peer can be reached, however full its links are.
//   - A link whose streams keep failing is tried again for Endpoint.Patience before the job fails.
package exchange
