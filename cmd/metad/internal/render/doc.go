// Package render writes the API's messages for people, or as JSON for scripts.
//
// JSON is protobuf JSON with snake_case names and every field written out, one
// message to a line, and the same bytes for the same message. Tables are for
// people, and may change.
//
// Names and errors come from other people's jobs and workers, so every control
// character in them is written as an escape, in JSON too. The only escape
// sequences that reach a terminal are this package's own: the colours of the
// vnode strip, and the redrawing of a line of progress.
package render
