package wordcount

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
)

// Counts is how often each word occurs.
type Counts map[string]int

// Add counts the words of a text.
func (c Counts) Add(text string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || r >= '\t' && r <= '\r' }) {
		c[word]++
	}
}

// Total returns the sum of the counts.
func (c Counts) Total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// Lines returns the lines that a sink has published in a folder, which need not exist yet.
func Lines(dir string) ([]string, error) { return newLines(dir, map[string]bool{}) }

// newLines reads the files that are not yet in seen, and adds them to it.
func newLines(dir string, seen map[string]bool) (lines []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".out" && !seen[name] {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			body, whole := strings.CutSuffix(string(text), "\n")
			if !whole {
				return nil, errors.Newf("%s ends in the middle of a line", name)
			}
			lines, seen[name] = append(lines, strings.Split(body, "\n")...), true
		}
	}
	return lines, nil
}

// Output is the numbers that were published for each word, in order.
type Output map[string][]int

// Read returns the output in a folder.
func Read(dir string) (Output, error) {
	lines, err := Lines(dir)
	output := Output{}
	for _, line := range lines {
		word, number, _ := strings.Cut(line, "\t")
		n, err := strconv.Atoi(number)
		if err != nil {
			return nil, errors.Newf("the line %.80q is not a word and its count", line)
		}
		output[word] = append(output[word], n)
	}
	for _, numbers := range output {
		slices.Sort(numbers)
	}
	return output, err
}

// Check returns an error unless the output in a folder is exactly that of the counts.
func Check(dir string, want Counts) error {
	output, err := Read(dir)
	if err != nil {
		return err
	}
	words := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(output))
	slices.Sort(words)
	var faults []string
	for _, word := range slices.Compact(words) {
		if fault := faultIn(output[word], want[word]); fault != "" {
			faults = append(faults, fmt.Sprintf("%.80q occurs %d times, but %s", word, want[word], fault))
		}
	}
	if len(faults) > 0 {
		return errors.Newf("%d words are wrong: %s", len(faults), strings.Join(faults[:min(len(faults), 5)], "; "))
	}
	return nil
}

func faultIn(numbers []int, want int) string {
	for i, n := range numbers {
		if n < i+1 {
			return fmt.Sprintf("line %d is there twice", n)
		} else if n > i+1 {
			return fmt.Sprintf("line %d is missing", i+1)
		}
	}
	if len(numbers) != want {
		return fmt.Sprintf("its lines end at %d", len(numbers))
	}
	return ""
}
