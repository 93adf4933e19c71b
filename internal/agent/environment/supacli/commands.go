package supacli

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// options are the flags that change what we do.
type options struct {
	output, file          string
	renames               []string
	dryRun, force         bool
	readOnly              bool
	help, version, noSeed bool
}

type command struct {
	run      func(*call, context.Context, []string) error
	operands bool // it takes arguments besides flags
	database bool // it needs a database that has not been stopped
}

// commands is a function so that a command can list the commands without an initialization cycle.
func commands() map[string]command {
	return map[string]command{
		"init":           {run: (*call).init},
		"start":          {run: (*call).start},
		"stop":           {run: (*call).stop},
		"status":         {run: (*call).status, database: true},
		"db reset":       {run: (*call).reset, database: true},
		"db push":        {run: (*call).migrate, database: true},
		"db query":       {run: (*call).query, database: true, operands: true},
		"migration new":  {run: (*call).newMigration, operands: true},
		"migration up":   {run: (*call).migrate, database: true},
		"migration list": {run: (*call).list, database: true},
		"test db":        {run: (*call).test, database: true, operands: true},
	}
}

func names() []string { return slices.Sorted(maps.Keys(commands())) }

var aliases = strings.NewReplacer("migrations ", "migration ", "db test", "test db", "db start", "start")

func (k *call) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("supabase", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVarP(&k.output, "output", "o", "", "")
	flags.StringVar(&k.output, "output-format", "", "")
	flags.StringVarP(&k.file, "file", "f", "", "")
	flags.StringSliceVar(&k.renames, "override-name", nil, "")
	flags.BoolVarP(&k.help, "help", "h", false, "")
	flags.BoolVarP(&k.version, "version", "v", false, "")
	for name, value := range map[string]*bool{"dry-run": &k.dryRun, "force": &k.force, "read-only": &k.readOnly, "no-seed": &k.noSeed} {
		flags.BoolVar(value, name, false, "")
	}
	// There is one database, so whichever is named is that one. The rest are about Docker and prompts.
	for _, name := range strings.Fields("local linked yes debug experimental include-all include-roles " +
		"include-seed no-backup all ignore-health-check") {
		flags.Bool(name, false, "")
	}
	for _, name := range strings.Fields("db-url remote workdir project-id log-level agent") {
		flags.String(name, "", "")
	}
	flags.Lookup("remote").NoOptDefVal = "linked"
	flags.StringP("exclude", "x", "", "")
	flags.StringP("password", "p", "", "")
	return flags
}

func (k *call) run(ctx context.Context) (exit int, err error) {
	flags := k.flags()
	// SQL may begin with a comment, which must not be read as a flag.
	args := slices.Clone(k.args)
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-- ") }); i >= 0 {
		args[i] = " " + args[i]
	}
	if err := flags.Parse(args); err != nil {
		return k.passOn("That use (" + err.Error() + ")")
	}
	words := flags.Args()
	for n := 1; n <= min(2, len(words)); n++ {
		c, known := commands()[aliases.Replace(strings.Join(words[:n], " "))]
		switch {
		case !known:
		case k.help:
			return k.usage()
		case len(words) > n && !c.operands || k.version:
			return k.passOn("That use of " + strings.Join(words[:n], " "))
		case c.database && k.stopped.Load():
			return 1, errors.New("the local stack is not running; run supabase start")
		default:
			return 0, c.run(k, ctx, words[n:])
		}
	}
	if len(words) == 0 || k.help && k.Real == "" || words[0] == "help" {
		return k.usage()
	}
	return k.passOn("supabase " + strings.Join(words[:min(2, len(words))], " "))
}

func (k *call) usage() (int, error) {
	if k.version {
		k.say("3.1.0") // the release whose commands these follow
	} else {
		k.say("Usage: supabase COMMAND\n\n  %s\n\nmigration new takes a NAME, db query takes SQL or --file, "+
			"and status takes --output env or json.", strings.Join(names(), "\n  "))
	}
	return 0, nil
}
