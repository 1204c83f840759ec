package define

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"math"
	"reflect"

	"github.com/cockroachdb/errors"
)

// A Variable is where a keyed operator finds its state, and turns that into the bytes that are saved, and back.
// Checkpoints hold those bytes, so no encoding may ever change.
type Variable struct {
	value   reflect.Value
	format  format
	encoded []byte
}

type format int

const (
	asJSON format = iota
	asUvarint
	asVarint
	asFloat
	asString
	asBytes
)

func newVariable(pointer any) (*Variable, error) {
	v := &Variable{value: reflect.ValueOf(pointer).Elem()}
	switch t := v.value.Type(); {
	case v.value.CanUint():
		v.format = asUvarint
	case v.value.CanInt():
		v.format = asVarint
	case v.value.CanFloat():
		v.format = asFloat
	case t.Kind() == reflect.String:
		v.format = asString
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		v.format = asBytes
	default:
		return v, errors.Wrapf(checkJSON(t, map[reflect.Type]bool{}), "its state, of type %s, cannot be saved", t)
	}
	return v, nil
}

// Load sets the variable to what was saved, or to its zero value if that is nothing.
func (v *Variable) Load(saved []byte) error {
	if len(saved) == 0 {
		v.value.SetZero()
		return nil
	}
	fits := true
	switch v.format {
	case asUvarint:
		n, size := binary.Uvarint(saved)
		v.value.SetUint(n)
		fits = size == len(saved) && v.value.Uint() == n
	case asVarint:
		n, size := binary.Varint(saved)
		v.value.SetInt(n)
		fits = size == len(saved) && v.value.Int() == n
	case asFloat:
		if fits = len(saved) == 8; fits {
			v.value.SetFloat(math.Float64frombits(binary.BigEndian.Uint64(saved)))
		}
	case asString:
		v.value.SetString(string(saved))
	case asBytes:
		v.value.SetBytes(append([]byte(nil), saved...))
	case asJSON:
		v.value.SetZero()
		fits = json.Unmarshal(saved, v.value.Addr().Interface()) == nil // Its error may quote the state.
	}
	if !fits {
		return errors.Newf("the saved state of a key is not of type %s: keep the type that saved it, or give the fragment another name", v.value.Type())
	}
	return nil
}

// Encode returns the bytes to save, which are good until the next call. There are none for the zero value.
func (v *Variable) Encode() ([]byte, error) {
	switch v.encoded = v.encoded[:0]; v.format {
	case asUvarint:
		if n := v.value.Uint(); n != 0 {
			v.encoded = binary.AppendUvarint(v.encoded, n)
		}
	case asVarint:
		if n := v.value.Int(); n != 0 {
			v.encoded = binary.AppendVarint(v.encoded, n)
		}
	case asFloat:
		if n := v.value.Float(); n != 0 {
			v.encoded = binary.BigEndian.AppendUint64(v.encoded, math.Float64bits(n))
		}
	case asString:
		v.encoded = append(v.encoded, v.value.String()...)
	case asBytes:
		return v.value.Bytes(), nil
	case asJSON:
		if !v.value.IsZero() {
			encoded, err := json.Marshal(v.value.Addr().Interface())
			return encoded, errors.Wrap(err, "save the state of a key")
		}
	}
	return v.encoded, nil
}

// checkJSON refuses a type of which package json would silently lose a part.
func checkJSON(t reflect.Type, seen map[reflect.Type]bool) error {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkJSON(t.Elem(), seen)
	case reflect.Interface, reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return errors.Newf("JSON does not bring back a value of type %s", t)
	case reflect.Struct:
		return checkFields(t, seen)
	default:
		return nil
	}
}

func checkFields(t reflect.Type, seen map[reflect.Type]bool) error {
	for i := range t.NumField() {
		switch field := t.Field(i); {
		case field.Tag.Get("json") == "-":
		case !field.IsExported() && (!field.Anonymous || field.Type.Kind() != reflect.Struct):
			return errors.Newf("the field %s is not exported", field.Name)
		default:
			if err := checkJSON(field.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
