// Package cli is the command line: flags in, exit code out. A command fills in a run.Spec, hands it to the
// package that does the work, and prints the result.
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
	"pgtrial/internal/base/usage"
	"pgtrial/internal/base/version"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report"
	"pgtrial/internal/run"
	"pgtrial/internal/run/machine"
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
	*machine.Machine
	stdout, stderr io.Writer // both remove secrets, and escape workflow commands
	style          report.Style

	began bool // the command line was understood, and the command's own work has begun
	exit  int  // the code to exit with if there is no error
}

// Main runs the command line, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	// If the reader of stdout leaves, as head does, the write fails and the run still ends with its report.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// With PWD set, Go would resolve ../x from the symbolic link that led here, and not as the kernel does.
	_ = os.Unsetenv("PWD")

	a := &app{Machine: &machine.Machine{Secrets: new(redact.Secrets)}}
	a.stdout, a.stderr = a.Secrets.Writer(noCommands(os.Stdout, jsonEscape)), a.Secrets.Writer(noCommands(os.Stderr, jsonEscape))
	a.Progress = &report.Progress{Out: a.stderr}
	a.style, _ = screen(os.Stdout)
	a.Progress.Style, a.Progress.Width = screen(os.Stderr)

	cmd, err := a.root().ExecuteContextC(ctx)
	a.Progress.Clear()
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err == nil && a.exit == exitOK && a.Skipped() != nil:
		return exitUnmeasured
	case err == nil:
		return a.exit
	}
	fmt.Fprintln(a.stderr, "pgtrial:", report.Inert(err.Error()))
	if advice := a.LoadAdvice(err); advice != "" && cmd.Flags().Lookup("keep-going") != nil {
		fmt.Fprintln(a.stderr, advice)
	}
	if !a.began {
		fmt.Fprintf(a.stderr, "See %s --help.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitCodeOfError(err)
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
	root.AddCommand(runCommand(a), scoreCommand(a), verifyCommand(a), accessCommand(a), diffCommand(a), initCommand(a),
		agentCommand(a), mcpCommand(a), upCommand(a), doctorCommand(a), reportCommand(a), compareCommand(a), rescoreCommand(a),
		redteamCommand(a), pullCommand(a), workerCommand(a))
	explain(root)
	return root
}

// command is a subcommand, and the spec that its flags fill in.
type command struct {
	*app
	spec  run.Spec
	flags *pflag.FlagSet
	json  bool
}

// define makes work the action of cmd. The settings are read before it runs.
func (c *command) define(a *app, cmd *cobra.Command, work func(ctx context.Context, args []string) error) {
	c.app, c.flags, c.spec.Given = a, cmd.Flags(), map[string]bool{}
	c.flags.SortFlags = false
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An unset shell variable, as in --only "$ID", must not quietly mean the default.
		var empty []string
		c.flags.Visit(func(f *pflag.Flag) {
			c.spec.Given[f.Name] = true
			list, isList := f.Value.(pflag.SliceValue)
			if strings.TrimSpace(f.Value.String()) == "" || isList && (len(list.GetSlice()) == 0 || slices.Contains(list.GetSlice(), "")) {
				empty = append(empty, "--"+f.Name)
			}
		})
		if empty != nil {
			return fmt.Errorf("%s was given an empty value", strings.Join(empty, " and "))
		}
		a.began = true
		if err := a.Configure(c.spec.Flags); err != nil {
			return err
		}
		return work(cmd.Context(), args)
	}
}

// exitCodeOfError tells a mistake in the user's flags, settings or files from a failure of anything else.
func exitCodeOfError(err error) int {
	_, inProject := errors.AsType[*world.LoadError](err)
	_, inUser := errors.AsType[world.UserError](err)
	inFlag := errors.Is(err, postgres.ErrBadSetting) || errors.Is(err, postgres.ErrPortTaken) || errors.Is(err, world.ErrBadURL)
	if usage.Is(err) || inProject || inUser || inFlag {
		return exitUsage
	}
	return exitUnmeasured
}

// exitCode is that of a verdict. whole is false if some of the work was left undone, which no pass can make up for.
func exitCode(status record.Status, whole bool) int {
	switch {
	case status == record.Fail:
		return exitFailed
	case status == record.Pass && whole:
		return exitOK
	}
	return exitUnmeasured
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

// printLines writes each of values to stdout as a line of JSON.
func printLines[T any](a *app, values []T) (err error) {
	for i := 0; i < len(values) && err == nil; i++ {
		err = a.printJSON(values[i])
	}
	return err
}

// printf writes to stdout.
func (a *app) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(a.stdout, format, args...)
	return err
}
