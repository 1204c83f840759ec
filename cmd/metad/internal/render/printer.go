package render

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// Printer writes for people. Its methods do not fail: Err reports the first
// write that did.
type Printer struct {
	out   io.Writer
	err   error
	width int // of the terminal; 0 if out is none
	color bool

	progress string // the line of progress now shown
}

// New returns a printer that draws in colour and redraws progress if out is a
// terminal. It respects NO_COLOR and TERM=dumb.
func New(out io.Writer) *Printer {
	p := &Printer{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		if p.width, _, _ = term.GetSize(int(f.Fd())); p.width < 20 {
			p.width = 80
		}
		p.color = os.Getenv("NO_COLOR") == ""
	}
	return p
}

// IsTerminal reports whether a person is watching.
func (p *Printer) IsTerminal() bool { return p.width > 0 }

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(s string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.out, s)
	}
}

// Linef writes one line, with its control characters escaped.
func (p *Printer) Linef(format string, args ...any) {
	p.write(escape(fmt.Sprintf(format, args...)) + "\n")
}

// row is one line of a table. Its cells are printed with %v.
type row []any

// table writes rows in aligned columns.
func (p *Printer) table(rows []row) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, r := range rows {
		for _, cell := range r {
			fmt.Fprint(w, escape(fmt.Sprint(cell)), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a Builder takes everything
	for line := range strings.Lines(aligned.String()) {
		p.write(strings.TrimRight(line, " \n") + "\n")
	}
}

// section writes a table that has a heading row, after a blank line, unless it has nothing else.
func (p *Printer) section(rows []row) {
	if len(rows) > 1 {
		p.write("\n")
		p.table(rows)
	}
}

// isControl reports whether a terminal might obey r instead of showing it.
func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(s string) string {
	return replaceControls(s, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// replaceControls also turns bytes that are not UTF-8 into U+FFFD.
func replaceControls(s string, spell func(rune) string) string {
	var b strings.Builder
	for _, r := range s {
		if isControl(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
