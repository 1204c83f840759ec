package playground

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

const (
	generatedRate = 20 // lines a second
	mostRate      = 10_000
	filePeriod    = 5 // seconds
)

var (
	adjectives = strings.Fields("amber brisk calm dusty eager faint grey hollow idle lone mild narrow old pale quick restless slow tidy vast wary")
	nouns      = strings.Fields("badger barge beacon bridge brook canal crane delta ferry heron island lantern marsh meadow mill otter pebble reed river sluice swan tide weir willow")
	verbs      = strings.Fields("circles crosses finds follows greets guards hides leaves meets outruns passes shades wakes watches")
)

// generate adds a file of made-up sentences to the input every few seconds, as
// many as one reader takes in that time.
func generate(ctx context.Context, dir folder, rate int) error {
	lines := filePeriod * min(cmp.Or(rate, mostRate), mostRate)
	tick := time.NewTicker(filePeriod * time.Second)
	defer tick.Stop()
	for n := 1; ; n++ {
		name := fmt.Sprintf("input/text-%06d.txt", n)
		if dir.has(name) {
			continue // from an earlier run
		}
		// The job must never see a file that is half written.
		partial := dir.join(".text-partial")
		if err := os.WriteFile(partial, sentences(uint64(n), lines), 0o644); err != nil {
			return err
		}
		if err := os.Rename(partial, dir.join(name)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
	}
}

func sentences(seed uint64, lines int) (text []byte) {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(words []string) string { return words[r.IntN(len(words))] }
	for range lines {
		text = fmt.Appendf(text, "the %s %s %s the %s\n", pick(adjectives), pick(nouns), pick(verbs), pick(nouns))
	}
	return text
}
