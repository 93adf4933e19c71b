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

// options are the flags that several commands share.
type options struct {
	flags         *pflag.FlagSet // for a command to read its own
	output, file  string
	projectRef    string
	dryRun, force bool
	local, linked bool
	help, version bool
}

type command struct {
	run      func(*call, context.Context, []string) error
	flags    func(*pflag.FlagSet) // optional; it defines the command's own
	operands bool                 // it takes arguments besides flags
	database bool                 // it needs a local database that has not been stopped, unless it is given --linked
}

// commands holds each command under its one or two words. The file that implements a command registers it.
var commands = map[string]command{}

func register(name string, c command) { commands[name] = c }

func names() []string { return slices.Sorted(maps.Keys(commands)) }

var errStopped = errors.New("the local stack is not running; run supabase start")

var aliases = strings.NewReplacer("migrations ", "migration ", "db test", "test db", "db start", "start")

// parse reads the arguments with the shared flags and those of c, and returns the words that are not flags.
func (k *call) parse(c command) (words []string, err error) {
	flags := pflag.NewFlagSet("supabase", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	if k.options = (options{flags: flags}); c.flags != nil {
		c.flags(flags)
	}
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	shared.StringVarP(&k.output, "output", "o", "", "")
	shared.StringVar(&k.output, "output-format", "", "")
	shared.StringVarP(&k.file, "file", "f", "", "")
	shared.StringVar(&k.projectRef, "project-ref", "", "")
	shared.BoolVarP(&k.help, "help", "h", false, "")
	shared.BoolVarP(&k.version, "version", "v", false, "")
	for name, value := range map[string]*bool{"dry-run": &k.dryRun, "force": &k.force, "local": &k.local, "linked": &k.linked} {
		shared.BoolVar(value, name, false, "")
	}
	// Most of these are about Docker and prompts.
	for _, name := range strings.Fields("yes debug experimental include-all include-roles " +
		"include-seed no-backup all ignore-health-check") {
		shared.Bool(name, false, "")
	}
	for _, name := range strings.Fields("db-url remote workdir project-id log-level agent") {
		shared.String(name, "", "")
	}
	shared.Lookup("remote").NoOptDefVal = "linked"
	shared.StringP("exclude", "x", "", "")
	shared.StringP("password", "p", "", "")
	flags.AddFlagSet(shared)

	// SQL may begin with a comment, which must not be read as a flag.
	args := slices.Clone(k.args)
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-- ") }); i >= 0 {
		args[i] = " " + args[i]
	}
	err = flags.Parse(args)
	k.linked = k.linked || flags.Lookup("remote").Value.String() == "linked"
	return flags.Args(), err
}

func (k *call) run(ctx context.Context) (exit int, err error) {
	// Flags may come before the command's name, so the name is known only once they are.
	for _, name := range names() {
		c := commands[name]
		words, err := k.parse(c)
		switch n := spelled(name, words); {
		case n == 0:
		case err != nil:
			return k.passOn("That use (" + err.Error() + ")")
		case k.help:
			return k.usage()
		case len(words) > n && !c.operands || k.version:
			return k.passOn("That use of " + strings.Join(words[:n], " "))
		case c.database && !k.linked && k.stopped.Load():
			return 1, errStopped
		default:
			err := c.run(k, ctx, words[n:])
			if use, lacked := errors.AsType[notHere](err); lacked {
				return k.passOn(string(use))
			}
			return 0, err
		}
	}
	words, err := k.parse(command{})
	switch {
	case err != nil && len(words) == 0:
		return k.passOn("That use (" + err.Error() + ")")
	case len(words) == 0 || k.help && k.Real == "" || words[0] == "help":
		return k.usage()
	}
	return k.passOn("supabase " + strings.Join(words[:min(2, len(words))], " "))
}

// spelled returns how many of the words spell a command's name, or 0 if they do not.
func spelled(name string, words []string) int {
	for n := 1; n <= min(2, len(words)); n++ {
		if aliases.Replace(strings.Join(words[:n], " ")) == name {
			return n
		}
	}
	return 0
}

// given reports whether a command's own boolean flag is set.
func (k *call) given(flag string) bool {
	set, _ := k.flags.GetBool(flag)
	return set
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
