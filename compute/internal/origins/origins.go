// Package origins lets the state libraries tell package compute that the program has one of them.
//
// A worker names its capabilities before it has opened any job, and so before it can have seen its engine
// use a library. Without this, each of their users would have to say so.
package origins

import "sync/atomic"

// Linked is set when a state library that loads origins is initialised.
var Linked atomic.Bool
