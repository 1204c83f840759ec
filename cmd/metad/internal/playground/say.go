package playground

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func (p *playground) welcome() {
	say := p.Out.Linef
	say("The playground is running: metad on %s, the workers w1 to w3, and the job %s.", p.daemon.Addr(), jobName)
	say("")
	if addr := p.daemon.HTTPAddr(); addr != "" {
		say("  Dashboard  http://%s", addr)
	}
	say("  Job        %s", p.dir.join(jobFile))
	say("  Input      %s", p.dir.join("input"))
	say("  Output     %s", p.dir.join("output"))
	say("")
	switch {
	case p.dir.resumed && (len(p.Files) > 0 || p.Rate != nil):
		say("It carries on where it was, with the input and the rate that it had. For others, give a new --dir.")
	case p.dir.resumed:
		say("It carries on where it was.")
	}
	if p.dir.endless {
		say("The input is generated text, and has no end. At the default rate the folder grows by about 200 MB an hour.")
	}
	say("Try these in another terminal:")
	say("")
	for _, command := range []string{
		"job show wordcount",
		"top wordcount",
		"mapping wordcount/count",
		"reschedule 'wordcount/count:[w1:-2,w3:+2]'",
		"locate wordcount/count the",
		"worker drain w2",
		"events",
	} {
		say("  %s", p.command(command))
	}
	say("")
	say("For a bottleneck to look at and to relieve, add a job whose keys are skewed:")
	say("")
	for _, command := range []string{"job create -f " + shellQuote(p.dir.join(slowFile)), "top slow", "rebalance slow --by load"} {
		say("  %s", p.command(command))
	}
	say("")
	if p.dir.temporary {
		say("Ctrl-C stops it, and removes its folder. To keep one, give --dir.")
	} else {
		say("Ctrl-C stops it. Start it on the same --dir to carry on.")
	}
}

func (p *playground) sayFinished() {
	p.Out.Linef("")
	p.Out.Linef("The job %s has finished, and all its output is published. The commonest words:", jobName)
	p.Out.Linef("")
	p.Out.Linef("  find %s -name '*.out' -exec cut -f1 {} + | sort | uniq -c | sort -rn | head", shellQuote(p.dir.join("output")))
	p.Out.Linef("")
	p.Out.Linef("The cluster runs on until Ctrl-C.")
}

func (p *playground) sayDropped() {
	p.Out.Linef("")
	p.Out.Linef("The job %s was dropped. To count from the start:", jobName)
	p.Out.Linef("")
	p.Out.Linef("  rm -r %s", shellQuote(p.dir.join("output")))
	p.Out.Linef("  %s", p.command("job create -f "+shellQuote(p.dir.join(jobFile))))
}

// command returns a command line that reaches this playground.
func (p *playground) command(args string) string {
	if addr := p.daemon.Addr(); p.NeedsAddr(addr) {
		args += " --addr " + shellQuote(addr)
	}
	return program() + " " + args
}

// program returns what to type to run this binary again.
func program() string {
	self, err := os.Executable()
	if err != nil {
		return "metad"
	}
	if onPath, err := exec.LookPath("metad"); err == nil && sameFile(self, onPath) {
		return "metad"
	}
	// "go run" keeps its binary in a temporary folder named exe, or in its cache under HASH-d.
	dir := filepath.Base(filepath.Dir(self))
	if _, err := os.Stat("cmd/metad/main.go"); err == nil && (dir == "exe" || strings.HasSuffix(dir, "-d")) {
		return "go run ./cmd/metad"
	}
	return shellQuote(self)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

var plainWord = regexp.MustCompile(`^[\w/.:+-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
