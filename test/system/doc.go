// Package system tests the built binary as separate processes, which it kills, freezes and restarts
// while a word count runs. Every test ends by checking every count.
//
// No test depends on speed. One that requires a job not to restart has a worker timeout of an hour.
// One that needs a worker to be lost has a short timeout, and allows for others being lost as well.
package system
