package strict

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/base/suggest"
)

type decoder struct {
	file   string
	budget int // values that may still be decoded
}

// OneOrMore is a list type that takes a lone item in place of a list, as a list of strings does.
type OneOrMore interface{ OneOrMore() }

// Optional is a value whose key may be left out, where giving it as null or zero means something else.
type Optional[T any] struct {
	Value T
	Given bool
}

func (o *Optional[T]) give() any {
	o.Given = true
	return &o.Value
}

// Open is a struct that takes more keys than it has fields.
type Open interface {
	Keys() []string
	// Field returns a pointer to decode the value of one of those keys into.
	Field(key string) any
}

// value decodes n into v. Errors call the value name.
func (d *decoder) value(n *node, v reflect.Value, name string) error {
	if d.budget--; d.budget < 0 {
		return Errorf(d.file, n.line, "aliases expand to too many values")
	}
	if o, ok := v.Addr().Interface().(interface{ give() any }); ok {
		v = reflect.ValueOf(o.give()).Elem()
	}
	if n.kind == null {
		return nil
	}
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok && n.kind < list {
		if err := u.UnmarshalText([]byte(n.text)); err != nil {
			return Errorf(d.file, n.line, "%s: %v", name, err)
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(n, v.Elem(), name)
	case reflect.Interface:
		return d.anything(n, v, name)
	case reflect.Slice:
		return d.slice(n, v, name)
	case reflect.Struct, reflect.Map:
		return d.keys(n, v, name)
	default:
		return d.scalar(n, v, name)
	}
}

func (d *decoder) mismatch(n *node, name, want string) error {
	return Errorf(d.file, n.line, "%s must be %s, not %s", name, want, n.describe())
}

func (d *decoder) scalar(n *node, v reflect.Value, name string) error {
	switch v.Kind() {
	case reflect.Bool:
		if n.kind != boolean {
			return d.mismatch(n, name, "true or false")
		}
		v.SetBool(strings.EqualFold(n.text, "true"))
	case reflect.Int, reflect.Int64:
		f, err := strconv.ParseFloat(n.text, 64)
		if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
			return d.mismatch(n, name, "a whole number")
		}
		v.SetInt(int64(f))
	case reflect.Float64:
		f, err := strconv.ParseFloat(n.text, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return d.mismatch(n, name, "a number")
		}
		v.SetFloat(f)
	default:
		// A number is text as it was written: the phrase 1.50 keeps its zero.
		if n.kind >= list {
			return d.mismatch(n, name, "text")
		}
		v.SetString(n.text)
	}
	return nil
}

func (d *decoder) slice(n *node, v reflect.Value, name string) error {
	items := n.items
	if n.kind != list {
		if _, lenient := v.Interface().(OneOrMore); !lenient && (n.kind == mapping || v.Type().Elem().Kind() != reflect.String) {
			return d.mismatch(n, name, "a list")
		}
		items = []*node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if item.kind == null && v.Type().Elem().Kind() != reflect.Interface {
			return Errorf(d.file, item.line, "%s has an empty item", name)
		}
		if err := d.value(item, v.Index(i), "an item of "+name); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) keys(n *node, v reflect.Value, name string) error {
	if n.kind != mapping {
		return d.mismatch(n, name, "a set of keys")
	}
	lines := Lines{}
	for _, f := range n.fields {
		if first, ok := lines[f.key]; ok {
			return Errorf(d.file, f.line, "key %q is given twice; the first is on line %d", f.key, first)
		}
		lines[f.key] = f.line
	}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
		for _, f := range n.fields {
			item := reflect.New(v.Type().Elem()).Elem()
			if err := d.value(f.value, item, f.key); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(f.key), item)
		}
		return nil
	}

	lines[""] = n.line
	targets := map[string]reflect.Value{}
	var known []string
	for f, target := range v.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Type == reflect.TypeFor[Lines]():
			target.Set(reflect.ValueOf(lines))
		case key != "" && key != "-":
			targets[key] = target
			known = append(known, key)
		}
	}
	open, isOpen := v.Addr().Interface().(Open)
	if isOpen {
		known = append(known, open.Keys()...)
	}
	for _, f := range n.fields {
		if !slices.Contains(known, f.key) {
			return Errorf(d.file, f.line, "%s", suggest.Unknown("key", f.key, known))
		}
		target, ok := targets[f.key]
		if !ok {
			target = reflect.ValueOf(open.Field(f.key)).Elem()
		}
		if err := d.value(f.value, target, f.key); err != nil {
			return err
		}
	}
	return nil
}

// anything decodes into an empty interface, as encoding/json does with UseNumber.
func (d *decoder) anything(n *node, v reflect.Value, name string) error {
	t := reflect.TypeFor[string]()
	switch {
	case n.kind == boolean:
		t = reflect.TypeFor[bool]()
	case n.kind == number && json.Valid([]byte(n.text)):
		t = reflect.TypeFor[json.Number]()
	case n.kind == list:
		t = reflect.TypeFor[[]any]()
	case n.kind == mapping:
		t = reflect.TypeFor[map[string]any]()
	}
	concrete := reflect.New(t).Elem()
	if err := d.value(n, concrete, name); err != nil {
		return err
	}
	v.Set(concrete)
	return nil
}
