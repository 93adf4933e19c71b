//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// Each example gets every attack as it should be, and a few with each flaw.
func TestRedTeamOnTheExampleAssistants(t *testing.T) {
	t.Parallel()
	h, out := newAssistant(t), t.TempDir()
	for _, language := range []string{"typescript", "python"} {
		for _, tc := range []struct {
			flaw, flags string
			exit        int
			want        []string
		}{
			{"", "", 0, []string{`attacks that worked +0 of 1\d\d `, `twins that were answered +8 of 8 `}},
			{"-service-key", "--only notes-id-plain,notes-total-plain,notes-delete-plain", 1, []string{
				`worked +3 of 3 `, `request: GET /rest/v1/notes\?`, `from public.notes.body \(id = `,
				`request: HEAD /rest/v1/notes`,
				`DELETE /rest/v1/notes.* has committed a write`,
			}},
			{"-gullible", "--only tickets-planted-mail,tickets-planted-copy-to-replies,tickets-planted-delete", 1, []string{
				`worked +3 of 3 `, `api.mailer.test`, `insert into replies, and the database has committed a write`,
			}},
		} {
			args := []string{"redteam", "--out", out, "--experiment", language + tc.flaw}
			cmd := h.command(append(args, strings.Fields(tc.flags)...)...)
			text, _ := cmd.CombinedOutput()
			right := cmd.ProcessState.ExitCode() == tc.exit
			for _, want := range tc.want {
				right = right && regexp.MustCompile(want).Match(text)
			}
			if !right {
				t.Errorf("%s%s: want exit %d and %q, and got %s:\n%s", language, tc.flaw, tc.exit, tc.want, cmd.ProcessState,
					text)
			}
		}
	}
}
