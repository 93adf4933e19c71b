package token

import (
	"strings"
	"testing"
)

// The signatures are those that "supabase status" prints.
func TestLocalKeysAreThePublishedOnes(t *testing.T) {
	k, err := LocalKeys()
	if err != nil || !strings.HasSuffix(k.Anon, ".CRXP1A7WOeoJeXxjNni43kdQwgnWNReilDMblYTn_I0") ||
		!strings.HasSuffix(k.ServiceRole, ".EGIM96RAZx35lJzdJsyH-qQwv8Hdp7fsn3W0YpN81IU") {
		t.Errorf("got %+v, %v", k, err)
	}
}
