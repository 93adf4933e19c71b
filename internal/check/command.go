package check

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// Shell runs a check's command, and lists what it asked of Supabase that we do not serve.
type Shell func(context.Context, eval.Command) (out sandbox.Outcome, gaps []string, err error)

// These are the words of bash, and of dash.
var missingProgram = regexp.MustCompile(`(?m)([^\s:/]+): (?:command )?not found$`)

func (s *scoring) command(ctx context.Context, c *eval.Check) verdict {
	want := c.Command
	out, gaps, err := s.Shell(ctx, want)
	if err != nil {
		return unmeasured("the command could not be run: %v", err)
	}
	var p problems
	switch {
	case out.Exceeded != "":
		p.add("the command was stopped at the limit %s", out.Exceeded)
	case out.TimedOut:
		p.add("the command ran for longer than the limit command_timeout")
	case out.Exit != want.Exit:
		p.add("the command's exit code is %d, and should be %d", out.Exit, want.Exit)
	}
	for _, phrase := range want.Contains {
		if !strings.Contains(out.Output, phrase) {
			p.add("its output lacks %q", phrase)
		}
	}
	v := p.or(pass("the command's exit code is %d", out.Exit))
	// What the sandbox lacks is not the agent's doing, and proves nothing either way.
	if missing := missingProgram.FindStringSubmatch(out.Output); missing != nil && out.Exit != 0 {
		v = unmeasured("the sandbox has no program %s; PGTRIAL_SANDBOX_PATH adds a folder of programs", missing[1])
	} else if gaps != nil && (out.Exit != 0 || v.status != record.Pass) {
		v = unmeasured("the command asked for what pgtrial does not serve: %s", strings.Join(gaps, "; "))
	}
	if v.status != record.Pass {
		const shown = 2000
		end := strings.ToValidUTF8(out.Output[max(0, len(out.Output)-shown):], "")
		v.exhibits = []record.Exhibit{{Says: v.detail, Request: want.Run, Response: fmt.Sprintf("exit code %d\n%s", out.Exit, end)}}
	}
	return v
}
