package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// leftOut removes the lists that a job's summary lacks, which would read as a
// job that has none. Inside a string these quotes would be escaped.
var leftOut = strings.NewReplacer(`,"fragments":[]`, "", `,"edges":[]`, "")

// JSON writes a message as one line.
func (p *Printer) JSON(m proto.Message) { p.write(p.marshal(m)) }

// SummaryJSON is JSON for a message whose jobs come without their fragments.
func (p *Printer) SummaryJSON(m proto.Message) { p.write(leftOut.Replace(p.marshal(m))) }

func (p *Printer) marshal(m proto.Message) string {
	var compact bytes.Buffer
	// protojson varies its spacing from build to build, on purpose.
	loose, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(m)
	if err == nil {
		err = json.Compact(&compact, loose)
	}
	if p.err == nil {
		p.err = err
	}
	return replaceControls(compact.String(), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }) + "\n"
}
