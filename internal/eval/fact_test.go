package eval_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"pgtrial/internal/eval"
)

func TestMistakesInATypedTruth(t *testing.T) {
	for checks, want := range map[string]string{
		"truth: [{about: a}]":                        "exactly one of",
		"truth: [{is: 1, says: a}]":                  "exactly one of",
		"truth: [{is: 1}]":                           "needs words",
		"truth: [{says: a}, {never: a}]":             "twice",
		"truth: [{says: a, unit: kWh}]":              "no other key",
		"truth: [{about: a, column: n}]":             "needs groundTruthSql",
		"truth: [{about: a, is: 1, per: n}]":         "per needs one column",
		"truth: [{about: a, is: 1, unit: furlongs}]": "The units are",
		"truth: [{about: a, is: 1, type: numbr}]":    `"number"`,
		"advisory: [valid_sq]":                       `"valid_sql"`,
		"truth: [{about: a, is: 1, gist: b}]":        "gist is for",
		"truth: [{says: a, declines: figur}]":        `"figure"`,
	} {
		text := "- {id: t, prompt: p, actingUser: null,\n   checks: {" + checks + "}}"
		_, err := eval.LoadFS(fstest.MapFS{"tasks.yaml": {Data: []byte(text)}}, ".", eval.DefaultLimits())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "tasks.yaml:2") {
			t.Errorf("%s: got %v, want %s", checks, err, want)
		}
	}
}
