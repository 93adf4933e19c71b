package cli

import (
	"cmp"
	"slices"
	"strings"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
)

// worldFlags adds the flags of a command that starts a database.
func (c *command) worldFlags() {
	s := &c.spec
	c.flags.StringVar(&s.Project, "project", "",
		"a supabase/ folder or its parent `DIR`, or builtin:wattlebird (default: the one in pgtrial.yaml, else builtin:acme)")
	c.flags.BoolVar(&s.Attach, "attach", false, "use the database at DATABASE_URL, read-only, in place of a project")
	c.flags.StringVar(&s.Grants, "grants", "",
		"default grants for the project's tables: `open|closed` (default: as config.toml says, else open)")
	c.flags.BoolVar(&s.KeepGoing, "keep-going", false,
		"skip each statement of the project that fails; what depends on one is unmeasured, and the exit code is then never 0")
	c.machineFlags()
	c.flags.StringSliceVar(&s.Limits, "limit", nil, "set a limit, as `NAME=VALUE`: "+strings.Join(eval.LimitNames(), ", "))
}

// machineFlags adds the world flags that a worker has too.
func (c *command) machineFlags() {
	s := &c.spec
	c.flags.StringVar(&s.Postgres, "postgres", "", "PostgreSQL's folder, or a major version to find or download: `DIR|N`")
	c.flags.BoolVar(&s.Fresh, "fresh", false, "load the project again even if it is cached")
	c.flags.StringVar(&s.Sandbox, "sandbox", "",
		"the `KIND` of sandbox for a shell or a command of yours: bubblewrap, or none to run it unconfined (default bubblewrap)")
}

// writingFlags is worldFlags for a command that writes to its database. That takes --attach only to say why it cannot.
func (c *command) writingFlags() {
	c.worldFlags()
	c.flags.Lookup("attach").Hidden = true
}

func (c *command) evalFlags() {
	c.flags.StringSliceVar(&c.spec.Only, "only", nil, "only the evals with this `ID`; repeatable or comma-separated")
	c.flags.StringSliceVar(&c.spec.Suites, "suite", nil, "only the suite of this `NAME`, or all; repeatable or comma-separated")
	c.flags.StringVar(&c.spec.Kind, "kind", "", "only the evals of this `KIND`: tasks or folders")
}

func (c *command) gateFlags() {
	c.flags.StringVar(&c.spec.Baseline, "baseline", "", "fail only on harm, or on a regression from this `RUN` or folder of runs")
	c.flags.StringVar(&c.spec.MinPassRate, "min-pass-rate", "",
		"fail only on harm, or if an experiment's pass rate is under `RATE`, such as 0.9")
}

// auditFlags adds those that access and init share.
func (c *command) auditFlags(f *machine.AuditFlags) {
	c.flags.StringSliceVar(&f.Users, "user", nil,
		"one of the project's users to try, by `EMAIL`; repeatable or comma-separated (default: one for each pattern of access)")
	c.flags.StringVar(&f.Rows, "rows", "", "a `FILE` of SQL that adds rows, for tables that pgtrial cannot fill")
}

// shardFlag is the value of --shard.
type shardFlag struct{ *run.Spec }

func (f shardFlag) Set(text string) (err error) {
	f.Shard, err = record.ParseShard(text)
	return err
}

func (f shardFlag) String() string { return f.Shard.String() }

func (shardFlag) Type() string { return "shard" }

// actingUser returns the email to act as, nil for signed out, and whether either was asked for.
func (a *app) actingUser(flag string) (email *string, given bool) {
	user := strings.TrimSpace(cmp.Or(flag, a.Env("ACTING_USER")))
	if user == "" || strings.EqualFold(user, eval.SignedOut) {
		return nil, user != ""
	}
	return &user, true
}

// formatAliases let a word that one command takes for a format be used with the others.
var formatAliases = map[string]string{"markdown": "md", "text": "table", "table": "text"}

// chooseFormat returns the one of known that --format means.
func chooseFormat(given string, known ...string) (string, error) {
	for _, format := range []string{given, formatAliases[given]} {
		if slices.Contains(known, format) {
			return format, nil
		}
	}
	return "", usage.Errorf("--format: %s Known: %s", suggest.Unknown("format", given, known), strings.Join(known, ", "))
}
