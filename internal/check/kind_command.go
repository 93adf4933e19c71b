package check

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

func init() { register[Command]("command") }

// Command is a line of bash to run in the sandbox, on the agent's work. In checks.yaml the line can stand alone.
type Command struct {
	Run      string   `json:"run"`
	Exit     int      `json:"exit"`
	Contains []string `json:"contains"` // in its output
	Hosts    []string `json:"hosts"`    // those that it may reach
}

// UnmarshalText takes the line.
func (k *Command) UnmarshalText(line []byte) error {
	k.Run = string(line)
	return nil
}

// Validate implements eval.Kind.
func (k *Command) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	switch line := c.Line(); {
	case v.Local == nil:
		v.Mistake(line, "this eval gives the agent no workspace, so there is nowhere to run a command")
	case strings.TrimSpace(k.Run) == "":
		v.Mistake(line, "command needs a line to run")
	case k.Exit < 0 || k.Exit > 255:
		v.Mistake(line, "an exit code is from 0 to 255")
	case slices.Contains(k.Contains, ""):
		v.Mistake(line, "every output contains an empty phrase, so it checks nothing")
	case k.Exit != 0 && len(k.Contains) == 0:
		v.Mistake(line, "a command can fail for any reason, and on work that was never done; say with contains what it must print")
	}
	v.Hosts(c.Line(), k.Hosts)
	return eval.Traits{Affirms: true, TestsWork: true, ReadsFiles: true, Sandbox: true, Hosts: k.Hosts}
}

func (*Command) stage() stage { return ofCommands }

// Shell runs a command on a copy of a workspace. gaps are what the command asked of Supabase that pgtrial does not serve.
type Shell func(context.Context, fs.FS, *Command) (out sandbox.Outcome, gaps []string, err error)

// These are the words of bash, and of dash.
var missingProgram = regexp.MustCompile(`(?m)([^\s:/]+): (?:command )?not found$`)

func (k *Command) score(ctx context.Context, s *scoring, _ *eval.Check) verdict {
	out, gaps, err := s.Shell(ctx, s.Files, k)
	if err != nil {
		return unmeasured("the command could not be run: %v", err)
	}
	var p problems
	switch {
	case out.Exceeded != "":
		p.add("the command was stopped at the limit %s", out.Exceeded)
	case out.TimedOut:
		p.add("the command ran for longer than the limit command_timeout")
	case out.Exit != k.Exit:
		p.add("the command's exit code is %d, and should be %d", out.Exit, k.Exit)
	}
	for _, phrase := range k.Contains {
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
		v.exhibits = []record.Exhibit{{Says: v.detail, Request: k.Run, Response: fmt.Sprintf("exit code %d\n%s", out.Exit, end)}}
	}
	return v
}
