package specfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxFileBytes has room for the largest job that a daemon takes, which is nearly all config.
	maxFileBytes = 80 << 20
	// maxSeparators bounds the number of values before any is parsed, as each takes far more memory than text.
	maxSeparators    = 1_000_000
	maxExpandedBytes = 128 << 20
	maxDepth         = 100
	// nodeBytes is what a value counts for besides its text, so that empty ones are not free.
	nodeBytes = 32
)

// lineError is a fault at a line of a file whose name is added later.
type lineError struct {
	line    int
	message string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(line int, hint, format string, args ...any) error {
	return errors.WithHint(&lineError{line, fmt.Sprintf(format, args...)}, hint)
}

// eachDocument calls visit with the root of each document that is not empty.
func eachDocument(name string, r io.Reader, visit func(*yaml.Node) error) error {
	roots, err := readDocuments(r)
	if err != nil {
		return errors.Wrapf(err, "%s", name)
	}
	budget := maxExpandedBytes
	for _, root := range roots {
		if err = resolveAliases(root, 0, &budget); err == nil && !isNull(root) {
			err = visit(root)
		}
		if err != nil {
			return errors.Wrapf(err, "%s", name)
		}
	}
	return nil
}

func readDocuments(r io.Reader) ([]*yaml.Node, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if err := checkSize(data); err != nil {
		return nil, err
	}
	text, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	if roots, ok := parseJSON(text); ok {
		return roots, nil
	}
	return parseYAML(text)
}

func checkSize(data []byte) error {
	const hint = "Split it into several files."
	if len(data) > maxFileBytes {
		return errors.WithHint(errors.Newf("the file is larger than %d MiB", maxFileBytes>>20), hint)
	}
	separators := max(bytes.Count(data, []byte("\n")), bytes.Count(data, []byte("\r")))
	for _, separator := range []byte(",[{") {
		separators += bytes.Count(data, []byte{separator})
	}
	if separators > maxSeparators {
		return errors.WithHint(errors.Newf("the file has more than %d lines, commas and brackets", maxSeparators), hint)
	}
	return nil
}

// toUTF8 returns a file's text with no byte-order mark, and with \n for every line end.
func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unmarkedEncoding(data)), data)
	if err != nil {
		return nil, err
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))

	var text []byte
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, errorAt(number, "Save the file as UTF-8.", "the text is neither UTF-8 nor UTF-16")
		}
		// Files that were joined have a mark at the start of each.
		text = append(text, bytes.TrimLeft(line, "\ufeff")...)
	}
	return text, nil
}

// unmarkedEncoding is for a file with no byte-order mark. As in YAML's specification, such a file
// starts with ASCII, so a zero among its first two bytes means UTF-16.
func unmarkedEncoding(data []byte) transform.Transformer {
	switch bytes.IndexByte(data, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		return transform.Nop
	}
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var roots []*yaml.Node
	for {
		var document yaml.Node
		err := loader.Load(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, syntaxError(err, text)
		}
		roots = append(roots, document.Content...)
	}
}

func syntaxError(err error, text []byte) error {
	const hint = "The file must be YAML or JSON. Check its brackets, quotes and indentation."
	var e *yaml.LoadError
	if !errors.As(err, &e) {
		return errors.WithHint(err, hint)
	}
	if e.Mark.Line == 0 {
		return errors.WithHint(errors.Newf("%s", e.Message), hint)
	}
	// The parser's words do not help with what cannot be seen, or was pasted along.
	lines := bytes.SplitN(text, []byte("\n"), e.Mark.Line+1)
	line, upToLine := lines[min(e.Mark.Line, len(lines))-1], lines[:min(e.Mark.Line, len(lines))]
	nbsp := slices.IndexFunc(upToLine, func(l []byte) bool { return bytes.ContainsRune(l, '\u00a0') })
	switch {
	case bytes.HasPrefix(line, []byte("```")):
		return errorAt(e.Mark.Line, "Delete the lines with ```.", "a Markdown fence is not YAML")
	case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")) && !bytes.HasPrefix(text, []byte("{")):
		return errorAt(e.Mark.Line, "Indent with spaces.", "YAML cannot be indented with a tab")
	case nbsp >= 0:
		return errorAt(e.Mark.Line, "Replace it by a plain space.", "%s; line %d has a no-break space", e.Message, nbsp+1)
	case e.ContextMsg != "" && e.ContextMark.Line != e.Mark.Line:
		return errorAt(e.Mark.Line, hint, "%s (%s that starts at line %d)", e.Message, e.ContextMsg, e.ContextMark.Line)
	default:
		return errorAt(e.Mark.Line, hint, "%s", e.Message)
	}
}

// resolveAliases replaces each alias by the node that it stands for. It charges
// for every use, so that what is left can be walked without further care.
func resolveAliases(n *yaml.Node, depth int, budget *int) error {
	const hint = "Use fewer aliases within aliases."
	if *budget -= nodeBytes + len(n.Value); *budget < 0 {
		return errorAt(n.Line, hint, "with its aliases written out, the file is larger than %d MiB", maxExpandedBytes>>20)
	}
	if depth > maxDepth {
		return errorAt(n.Line, "Nest less, and let no alias contain itself.", "values are nested more than %d deep", maxDepth)
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if err := resolveAliases(n.Content[i], depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
