package eval_test

import (
	"reflect"
	"testing"

	"pgtrial/internal/eval"
	"pgtrial/internal/run/runtest"
)

// A key that the hash left out would let a changed task be compared with, or resumed from, a run of the old one.
func TestEachKeyOfATaskCountsInItsHash(t *testing.T) {
	plain := runtest.Task(t, "checks: {}").Hash()
	for i := range reflect.TypeFor[eval.Task]().NumField() {
		e := runtest.Task(t, "checks: {}")
		field, name := reflect.ValueOf(e.Task).Elem().Field(i), reflect.TypeFor[eval.Task]().Field(i).Name
		switch field.Kind() {
		case reflect.Bool:
			field.SetBool(true)
		case reflect.String:
			field.SetString("x")
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		case reflect.Pointer:
			field.Set(reflect.New(field.Type().Elem()))
		}
		if counts := name != "EmptyTruth" && name != "Lines"; counts == (e.Hash() == plain) {
			t.Errorf("%s should count in the hash: %t", name, counts)
		}
	}
}

func TestTheHashOfATaskThatWrites(t *testing.T) {
	hash := func(after string) string {
		return runtest.Task(t, "writes: true, after: [{id: rest, unchanged: true}, "+after+"]").Hash()
	}
	same := hash("{id: a, sql: {query: select 1, expect: {equals: 1}}}")
	if hash(`{sql: {expect: {equals: 1}, query: "select 1"}, id: a}`) != same {
		t.Error("the order of keys changes the hash")
	}
	if hash("{id: a, sql: {query: select 1, expect: {equals: 2}}}") == same {
		t.Error("a changed check keeps the hash")
	}
}
