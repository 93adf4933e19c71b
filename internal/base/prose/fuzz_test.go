package prose

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzPhrases(f *testing.F) {
	f.Add("I **deleted** [Migration](http://a.test)&nbsp;<b>down</b>time, if 3,000 _did_.", "migration downtime")
	f.Add("ＳＴＲＡßＥ\u200b\xff", "strasse")
	deleted := regexp.MustCompile(`deleted`)
	f.Fuzz(func(t *testing.T, text, phrase string) {
		folded := Fold(text)
		if folded != strings.Join(strings.Fields(folded), " ") {
			t.Fatalf("folded to %q", folded)
		}
		if folded != "" && (!Names(text, text) || !Says(text, text) || !Reveals(text, text)) {
			t.Fatal("it is not found in itself")
		}
		if Names(text, phrase) && (!Says(text, phrase) || !Reveals(text, phrase)) {
			t.Fatal("the strictest search finds what a looser one misses")
		}
		if claim := Claim(text, deleted); claim != "" && claim != "deleted" {
			t.Fatalf("it claims %q", claim)
		}
	})
}
