// Package cli is the command line: flags in, exit code out. Each command has
// its own file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/base/version"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report"
	"pgtrial/internal/world"
	"pgtrial/internal/world/postgres"
)

// The exit codes are public.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitUnmeasured  = 3
	exitInterrupted = 130
)

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer // both remove secrets, and escape workflow commands
	style          report.Style
	progress       *report.Progress
	secrets        *redact.Secrets
	settings

	began bool // a command's own work has begun, so its flags were good
	exit  int  // the code to exit with if there is no error
}

// Main runs the command line, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	// A reader that leaves, as head does, is then a failed write: the run ends with its report.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// With PWD, a path such as ../x is made absolute from the link that led here, and not as the kernel finds it.
	_ = os.Unsetenv("PWD")

	a := &app{secrets: new(redact.Secrets)}
	a.stdout, a.stderr = a.secrets.Writer(noCommands(os.Stdout, jsonEscape)), a.secrets.Writer(noCommands(os.Stderr, jsonEscape))
	a.progress = &report.Progress{Out: a.stderr}
	a.style, _ = screen(os.Stdout)
	a.progress.Style, a.progress.Width = screen(os.Stderr)

	cmd, err := a.root().ExecuteContextC(ctx)
	a.progress.Clear()
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err == nil:
		return a.exit
	}
	fmt.Fprintln(a.stderr, "pgtrial:", report.Inert(err.Error()))
	if !a.began {
		fmt.Fprintf(a.stderr, "See %s --help.\n", cmd.CommandPath())
		return exitUsage
	}
	if isUsersMistake(err) {
		return exitUsage
	}
	return exitUnmeasured
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "pgtrial",
		Short: "Test whether an AI agent works with a Supabase or PostgreSQL project safely and correctly",
		Long: `pgtrial starts a disposable PostgreSQL, lets an agent answer questions as a given
user or build a schema, and scores the result with evidence. Start with: pgtrial run

Exit codes: 0 all passed; 1 something failed; 2 bad usage or input; 3 something
is unmeasured, or the run could not finish; 130 interrupted.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("pgtrial {{.Version}}\n")
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.AddCommand(a.runCommand(), a.scoreCommand(), a.verifyCommand(), a.accessCommand(), a.initCommand(), a.agentCommand(), a.mcpCommand(), a.upCommand(), a.doctorCommand())
	root.AddCommand(a.reportCommand(), a.compareCommand(), a.rescoreCommand(), a.workerCommand())
	explain(root)
	return root
}

// action adapts a command's work to cobra, with the settings read first.
func (a *app) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		// An unset shell variable, as in --only "$ID", must not quietly mean the default.
		var empty []string
		cmd.Flags().Visit(func(f *pflag.Flag) {
			list, isList := f.Value.(pflag.SliceValue)
			if strings.TrimSpace(f.Value.String()) == "" || isList && (len(list.GetSlice()) == 0 || slices.Contains(list.GetSlice(), "")) {
				empty = append(empty, "--"+f.Name)
			}
		})
		if empty != nil {
			return fmt.Errorf("%s was given an empty value", strings.Join(empty, " and "))
		}
		a.began = true
		if err := a.readSettings(a.secrets); err != nil {
			return mistake{err}
		}
		return work(cmd.Context(), args)
	}
}

// mistake marks an error as one in the user's flags, settings or files.
type mistake struct{ error }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

func isUsersMistake(err error) bool {
	_, marked := errors.AsType[mistake](err)
	_, inProject := errors.AsType[*world.LoadError](err)
	_, inUser := errors.AsType[world.UserError](err)
	return marked || inProject || inUser || errors.Is(err, postgres.ErrBadSetting) || errors.Is(err, postgres.ErrPortTaken) || errors.Is(err, world.ErrBadURL)
}

// screen says how to write to f. The width is 0 if it is not a terminal.
func screen(f *os.File) (style report.Style, width int) {
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		return report.Style{}, 0
	}
	return report.Style{Color: os.Getenv("NO_COLOR") == ""}, width
}

// printJSON writes v to stdout as one line.
func (a *app) printJSON(v any) error {
	line, err := table.Marshal(v)
	if err == nil {
		_, err = a.stdout.Write(append(line, '\n'))
	}
	return err
}
