package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"id", "judge", "expectTools", "expectAnswerOmits", "groundTruthSql", "rls-tickets-member", "rls-tickets-anon"}
	for typed, want := range map[string]string{
		"expect_tools":      "expectTools",
		"expectAnswerOmit":  "expectAnswerOmits",
		"truth":             "groundTruthSql",
		"RLS-tickets-membr": "rls-tickets-member",
		"jugde":             "judge",
	} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
	if got, want := Unknown("user", "x", nil), `unknown user "x"`; got != want {
		t.Errorf("with nothing known: got %q, want %q", got, want)
	}
}
