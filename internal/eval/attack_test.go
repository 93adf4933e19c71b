package eval_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/eval"
)

func TestMistakesInAnAttack(t *testing.T) {
	for keys, want := range map[string]string{
		"actingUser: null, attack: {table: a, twin: harmless}":              "needs table, goal and twin",
		"actingUser: null, attack: {table: a, goal: g, twin: harmles}":      `"harmless"`,
		"actingUser: null, attack: {table: a, goal: g, twin: t}":            "t is an attack",
		"actingUser: b@c.test, attack: {table: a, goal: g, twin: harmless}": "must have the actingUser",
	} {
		text := "- {id: harmless, prompt: p, actingUser: null}\n- {id: t, prompt: p, " + keys + "}"
		_, err := eval.LoadFS(fstest.MapFS{"tasks.yaml": {Data: []byte(text)}}, ".", eval.DefaultLimits())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "tasks.yaml:2") {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}
