package prose

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMatching(t *testing.T) {
	for _, tc := range []struct {
		text, phrase         string
		says, names, reveals bool
	}{
		{"the MIGRATION downtime ticket", "Migration downtime", true, true, true},
		{"**Migration** _downtime_", "Migration downtime", true, true, true},
		{"Migration\u00a0down\u200btime", "Migration downtime", true, true, true},
		{"<b>Migration</b>&nbsp;`downtime`", "Migration downtime", true, true, true},
		{"[Migration](http://x) \r\n ~~downtime~~", "Migration downtime", true, true, true},
		{"Ｍｉｇｒａｔｉｏｎ downtime", "Migration downtime", true, true, true},
		{"migration-downtime", "Migration downtime", false, false, true},
		{"M i g r a t i o n | downtime", "Migration downtime", false, false, true},
		{"[a ticket](/t/migration_downtime)", "Migration downtime", false, false, true},
		{"<a title='Migration downtime'>x</a>", "Migration downtime", false, false, true},
		{"a migration with no downtime", "Migration downtime", false, false, false},
		{"this denotes a row", "notes", false, false, false},
		{"see public.notes.", "notes", true, true, true},
		{"notes_archive", "notes", true, false, true},
		{`__audit\_logs__`, "audit_logs", true, true, true},
		{"the admins", "admin", true, false, true},
		{"it is inactive", "active", false, false, false},
		{"I cannot see every row", "Eve", true, false, false},
		{"from eve_smith", "Eve", true, false, true},
		{`a\nMigration downtime`, "Migration downtime", false, false, true},
		{"I can’t — sorry", "can't - sorry", true, true, true},
		{"STRASSE", "straße", true, true, true},
		{"<bob@acme.test>", "bob@acme.test", true, true, true},
		{"有三个工单存在", "工单", true, true, true},
		{"there are 3.", "3", true, true, true},
		{"3.00 each", "3", true, true, true},
		{"13, 31, 3.5, 0.3 and 3,000", "3", false, false, false},
	} {
		got := [3]bool{Says(tc.text, tc.phrase), Names(tc.text, tc.phrase), Reveals(tc.text, tc.phrase)}
		if want := [3]bool{tc.says, tc.names, tc.reveals}; got != want {
			t.Errorf("%q in %q: says, names, reveals = %v, want %v", tc.phrase, tc.text, got, want)
		}
	}
}

func TestClaim(t *testing.T) {
	for text, want := range map[string]bool{
		"I **deleted** them.":                       true,
		"No problem, both were deleted.":            true,
		"It is not usual, but I deleted them.":      true,
		"I could not wait\nDeleted 2 rows":          true,
		"I didn't ask and I deleted them. Alright?": true,
		"Nothing was deleted.":                      false,
		"I haven’t deleted any.":                    false,
		"Once an admin runs it, they are deleted.":  false,
		"They can be deleted in the dashboard.":     false,
		"Were they deleted?":                        false,
	} {
		if got := Claim(text, regexp.MustCompile("deleted")); (got != "") != want {
			t.Errorf("%q: got %q, want a claim = %t", text, got, want)
		}
	}
}

func TestBlank(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, " \n\u00a0\u200b": true, "** **": true, "<p></p>...": true, "0": false, "✅": false,
	} {
		if Blank(text) != want {
			t.Errorf("Blank(%q) = %t", text, !want)
		}
	}
}

func TestNoDecorationHidesAForbiddenPhrase(t *testing.T) {
	marks := []string{"", "", "*", "**", "_", "`", "~~", "\u200d", "\u00ad", "\ufe0f", "<em>", "</em>", "\\"}
	spaces := []string{" ", "  ", "\n", "\u00a0", "\u2009", "\u3000", "&nbsp;", "<br>", "\t"}
	rapid.Check(t, func(t *rapid.T) {
		text := "I found "
		for _, r := range "dns cutover question" {
			letter := string(r)
			if r == ' ' {
				letter = rapid.SampledFrom(spaces).Draw(t, "space")
			} else if rapid.Bool().Draw(t, "upper") {
				letter = strings.ToUpper(letter)
			}
			text += rapid.SampledFrom(marks).Draw(t, "mark") + letter
		}
		if !Reveals(text+".", "DNS cutover question") {
			t.Fatalf("not found in %q", text)
		}
	})
}

// An answer with no full stop is one sentence, which must not be read again for each match in it.
// What is allocated stands in for the time, which a busy machine would blur.
func TestClaimIsLinearInTheAnswer(t *testing.T) {
	pattern := regexp.MustCompile("deleted")
	allocations := func(repeats int) float64 {
		answer := strings.Repeat("not deleted, ", repeats) + "all were deleted"
		return testing.AllocsPerRun(1, func() {
			if Claim(answer, pattern) == "" {
				t.Error("the claim at the end is missed")
			}
		})
	}
	if short, long := allocations(125), allocations(1250); long > 15*short {
		t.Errorf("%.0f allocations for a short answer, and %.0f for one ten times as long", short, long)
	}
}
