package scale

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A TextPlan is deltas as a person wrote them, with fragments and workers by name or by id.
type TextPlan []TextFragment

// A TextFragment is the part of a TextPlan that is about one fragment.
type TextFragment struct {
	Fragment string
	Deltas   []TextDelta
}

// A TextDelta is a signed change in the number of actors on one worker.
type TextDelta struct {
	Worker string
	Actors int32
}

const (
	syntaxHint = "a plan looks like: wordcount/count:[w1:-2,w3:+2]; 4:[1:+1]"
	twiceHint  = "give each fragment once, and each worker once for a fragment"
)

// ParsePlan reads a plan such as "wordcount/count:[w1:-2,w3:+2]; 4:[1:1]". Spaces, a plus sign
// and a last ";" or "," are optional. An error gives its position, in characters from 1.
func ParsePlan(text string) (TextPlan, error) {
	p := parser{text: text}
	var plan TextPlan
	seen := map[string]bool{}
	for p.err == nil {
		plan = append(plan, TextFragment{Fragment: p.key("fragment", seen), Deltas: p.deltas()})
		if rest := p.rest(); rest == "" || rest[0] == ',' && strings.TrimSpace(rest[1:]) == "" {
			break
		}
		p.expect(";")
		if p.rest() == "" {
			break
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return plan, nil
}

// String returns the plan in the form that ParsePlan reads.
func (p TextPlan) String() string {
	fragments := make([]string, len(p))
	for i, f := range p {
		deltas := make([]string, len(f.Deltas))
		for j, d := range f.Deltas {
			deltas[j] = fmt.Sprintf("%s:%+d", d.Worker, d.Actors)
		}
		fragments[i] = f.Fragment + ":[" + strings.Join(deltas, ",") + "]"
	}
	return strings.Join(fragments, "; ")
}

// Resolve looks up the plan's fragments and workers.
func (p TextPlan) Resolve(c *catalog.Catalog) (Deltas, error) {
	deltas := make(Deltas, len(p))
	for _, entry := range p {
		f, err := c.FindFragment(entry.Fragment)
		if err != nil {
			return nil, err
		}
		if deltas[f.ID] != nil {
			return nil, catalog.Refuse(catalog.ErrInvalid, twiceHint,
				"fragment %s (id %d) is given twice", c.FragmentName(f.ID), f.ID)
		}
		deltas[f.ID] = make(workerslot.Counts, len(entry.Deltas))
		for _, d := range entry.Deltas {
			w, err := c.FindWorker(d.Worker)
			if err != nil {
				return nil, err
			}
			if _, twice := deltas[f.ID][w.ID]; twice {
				return nil, catalog.Refuse(catalog.ErrInvalid, twiceHint,
					"worker %s (id %d) is given twice for %s", w.Name, w.ID, c.FragmentName(f.ID))
			}
			deltas[f.ID][w.ID] = int(d.Actors)
		}
	}
	return deltas, nil
}

// A parser keeps the first error that it meets.
type parser struct {
	text string
	at   int
	err  error
}

// deltas reads "[worker:count,...]".
func (p *parser) deltas() []TextDelta {
	var deltas []TextDelta
	seen := map[string]bool{}
	p.expect("[")
	for p.err == nil {
		deltas = append(deltas, TextDelta{Worker: p.key("worker", seen), Actors: p.count()})
		more := p.accept(",")
		if p.accept("]") {
			break
		}
		if !more {
			p.expected(`"," or "]"`)
		}
	}
	return deltas
}

// key reads a name or an id that it has not seen, and the colon after it.
func (p *parser) key(kind string, seen map[string]bool) string {
	name := p.word()
	switch {
	case name == "":
		p.expected("a " + kind + "'s name or id")
	case seen[name]:
		p.fail(twiceHint, "%s %.200q is given twice", kind, name)
	}
	seen[name] = true
	p.at += len(name)
	p.expect(":")
	return name
}

func (p *parser) count() int32 {
	sign := "+"
	if !p.accept("+") && p.accept("-") {
		sign = "-"
	}
	digits := p.word()
	n, err := strconv.ParseInt(sign+digits, 10, 32)
	switch {
	case digits == "" || strings.Trim(digits, "0123456789") != "":
		p.expected("a whole number of actors")
	case err != nil:
		p.fail(syntaxHint, "%s%.40s does not fit in 32 bits", sign, digits)
	}
	p.at += len(digits)
	return int32(n)
}

// rest skips spaces, and returns what is left to read.
func (p *parser) rest() string {
	rest := strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace)
	p.at = len(p.text) - len(rest)
	return rest
}

// word returns, without reading it, what comes before the next space or punctuation.
func (p *parser) word() string {
	rest := p.rest()
	if end := strings.IndexFunc(rest, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":;,[]", r) }); end >= 0 {
		return rest[:end]
	}
	return rest
}

func (p *parser) accept(token string) bool {
	found := strings.HasPrefix(p.rest(), token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

func (p *parser) expected(what string) {
	if rest := p.rest(); rest == "" {
		p.fail(syntaxHint, "expected %s, found the end", what)
	} else {
		p.fail(syntaxHint, "expected %s, found %.20q", what, rest)
	}
}

func (p *parser) fail(hint, format string, args ...any) {
	if p.err == nil {
		p.err = catalog.Refuse(catalog.ErrInvalid, hint, "bad plan at position %d: %s",
			utf8.RuneCountInString(p.text[:p.at])+1, fmt.Sprintf(format, args...))
	}
}
