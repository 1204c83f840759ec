// Package retry says how long to wait before the next try. It uses no clock and no chance, so a
// simulator can replay it. Callers that need jitter use github.com/cenkalti/backoff.
package retry

import "time"

// Pause returns the wait after a number of failures in a row: first after one, and twice as long
// after each further one, up to limit.
func Pause(failures int, first, limit time.Duration) time.Duration {
	doublings := max(failures-1, 0)
	if first > limit>>doublings { // To shift first instead could overflow.
		return limit
	}
	return first << doublings
}
