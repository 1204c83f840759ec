package operator

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A pass is one walk of a folder. The zero pass comes before the first.
type pass struct {
	id    string   // The digest of its encoding, so a damaged copy is not taken for it.
	paths []string // All that the walk found, in order.
	todo  []string // Those that the pass before did not have.
}

// In an encoded pass, each path comes after one of these, and before a zero byte.
const oldPath, newPath = '=', '+'

// next returns the pass of a later walk, and its encoding.
func (p pass) next(paths []string) (pass, []byte) {
	next := pass{paths: paths}
	var encoded []byte
	for _, path := range paths {
		mark := byte(oldPath)
		if _, listed := slices.BinarySearch(p.paths, path); !listed {
			mark, next.todo = newPath, append(next.todo, path)
		}
		encoded = append(append(append(encoded, mark), path...), 0)
	}
	next.id = passID(encoded)
	return next, encoded
}

// decodePass returns the zero pass unless encoded is the one with this id.
func decodePass(id string, encoded []byte) pass {
	if passID(encoded) != id {
		return pass{}
	}
	p := pass{id: id}
	for entry := range strings.FieldsFuncSeq(string(encoded), func(r rune) bool { return r == 0 }) {
		if p.paths = append(p.paths, entry[1:]); entry[0] == newPath {
			p.todo = append(p.todo, entry[1:])
		}
	}
	return p
}

func passID(encoded []byte) string {
	digest := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", digest[:16])
}
