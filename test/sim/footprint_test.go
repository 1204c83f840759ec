package sim

import (
	"reflect"
	"strings"
)

// footprint returns the bytes that can be reached from the roots. Unlike the heap's size, it is the
// same in every run. It does not see into closures.
func footprint(roots ...any) int {
	return make(visited).behind(reflect.ValueOf(roots))
}

type visited map[reference]bool

type reference struct {
	to      reflect.Type
	address uintptr
}

// behind returns the bytes that a value refers to, besides its own.
func (seen visited) behind(v reflect.Value) (size int) {
	whole := func(v reflect.Value) int { return int(v.Type().Size()) + seen.behind(v) }
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer:
		if ref := (reference{v.Type(), v.Pointer()}); !v.IsNil() && !seen[ref] {
			seen[ref] = true
			return whole(v.Elem())
		}
	case reflect.Interface:
		if !v.IsNil() {
			return whole(v.Elem())
		}
	case reflect.Struct:
		if strings.HasPrefix(v.Type().PkgPath(), "google.golang.org/protobuf/internal") {
			return 0 // descriptors, which the whole process shares and fills in lazily
		}
		for i := range v.NumField() {
			size += seen.behind(v.Field(i))
		}
	case reflect.Array:
		for i := range v.Len() {
			size += seen.behind(v.Index(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			size += whole(v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			size += whole(key) + whole(value)
		}
	default:
	}
	return size
}
