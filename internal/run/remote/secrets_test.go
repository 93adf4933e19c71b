package remote

import (
	"testing"

	"pgtrial/internal/eval"
	"pgtrial/internal/run/remote/bundle"
)

func TestTheSecretsOfFunctionsAreNotSent(t *testing.T) {
	const text = "# MAIL_API_KEY=an-earlier-secret-1234\nMAIL_API_KEY=re_a-long-secret-5678\nGREETING='say \"hi\"'\n"
	const ofProject, ofEval = "app/supabase/functions/.env", "evals/a/local/supabase/functions/.env"
	o := &order{
		Files:  bundle.Files{ofProject: {Data: []byte(text)}, ofEval: {Data: []byte(text)}},
		Places: []eval.Place{{Path: "evals/a", Folder: true}},
	}
	o.withholdSecrets()
	for name, want := range map[string]string{ofProject: "MAIL_API_KEY=\"placeholder\"\nGREETING=\"say \\\"hi\\\"\"\n", ofEval: text} {
		if got := string(o.Files[name].Data); got != want {
			t.Errorf("%s is sent as %q, want %q", name, got, want)
		}
	}
}
