package redact

import (
	"fmt"
	"strings"
	"testing"
)

func TestSecretsAreRemovedInEverySpelling(t *testing.T) {
	for _, tc := range []struct{ secret, text, want string }{
		{"sk-dummy-12345", "bad key sk-dummy-12345.", "bad key [redacted]."},
		{`p@ss"word<1>`, `{"a":"p@ss\"word<1>","b":"p@ss\"word\u003c1\u003e"}`, `{"a":"[redacted]","b":"[redacted]"}`},
		{`p@ss"word<1>`, `{"result":"{\"a\":\"p@ss\\\"word<1>\"}"}`, `{"result":"{\"a\":\"[redacted]\"}"}`},
		{"p@ss word/1", "postgres://u:p%40ss%20word%2F1@h", "postgres://u:[redacted]@h"},
		{"postgres", "postgres://postgres:postgres@h password=postgres", "postgres://postgres:[redacted]@h password=[redacted]"},
		{"", "untouched", "untouched"},
	} {
		var s Secrets
		var got strings.Builder
		s.Add(tc.secret)
		fmt.Fprint(s.Writer(&got), tc.text)
		if got.String() != tc.want {
			t.Errorf("secret %q: got %q, want %q", tc.secret, got.String(), tc.want)
		}
	}
}

func TestRemovalLeavesARunReadable(t *testing.T) {
	for _, tc := range []struct{ secret, text, want string }{
		{"experiment", `{"experiment":"a","answer":"experiment"}`, `{"experiment":"a","answer":"[redacted]"}`},
		{"unmeasured", `{"status": "unmeasured","answer":"a\nunmeasured."}`, `{"status": "unmeasured","answer":"a\n[redacted]."}`},
		{"wattlebird", `{"paths":["/srv/wattlebird/evals"],"a":"u:wattlebird@h"}`,
			`{"paths":["/srv/wattlebird/evals"],"a":"u:[redacted]@h"}`},
		{"2147483648", `{"a":2147483648,"b":"[2147483648]","c":[2147483648]}`, `{"a":2147483648,"b":"[[redacted]]","c":[2147483648]}`},
		{"hunter2", "it is hunter2, not hunter22", "it is [redacted], not hunter22"},
		{"pass", `{"status":"pass","a":"MINE=pass MINE=\"pass\""}`, `{"status":"pass","a":"MINE=[redacted] MINE=\"[redacted]\""}`},
		{"dummy-0123456789", "it said dummy-012345… [cut]", "it said [redacted]… [cut]"},
		{"dummy-first-1 and more", "dummy-first-1 and more", "[redacted]"},
	} {
		var s Secrets
		s.Add("dummy-first-1")
		s.AddVariable("MINE", tc.secret)
		if got := string(s.Remove([]byte(tc.text))); got != tc.want {
			t.Errorf("secret %q: got %s, want %s", tc.secret, got, tc.want)
		}
	}
}
