package operator

// KeyedBytes returns the size of the keyed state that an operator has saved on this worker.
func KeyedBytes(op Operator) (sum uint64) {
	if k, ok := op.(*keyed); ok && k.counts != nil {
		for _, bytes := range k.counts.Stats().VNodeBytes {
			sum += bytes
		}
	}
	return sum
}
