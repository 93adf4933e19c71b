package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/report"
)

// helpWidth is where the help of flags is wrapped, as the commands' own texts are.
const helpWidth = 100

// explain gives root and its commands their help, and their errors for a wrong command line.
func explain(root *cobra.Command) {
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(nearestFlag)
	for _, cmd := range root.Commands() {
		if cmd.Args != nil {
			cmd.Args = withUsage(cmd.Args)
		}
	}
}

func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	line := cmd.UseLine()
	if cmd.HasAvailableSubCommands() {
		line = cmd.CommandPath() + " COMMAND"
	}
	fmt.Fprintf(&text, "Usage:\n  %s\n", line)
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableSubCommands() {
		text.WriteString("\nCommands:\n")
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
	}
	// pflag would show that each switch can be given a value, which is only clutter.
	const value = "[=true|false]"
	if flags := cmd.Flags().FlagUsagesWrapped(helpWidth); flags != "" {
		fmt.Fprintf(&text, "\nFlags:\n%s", strings.ReplaceAll(flags, value, strings.Repeat(" ", len(value))))
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\n%s COMMAND --help says more.\n", cmd.CommandPath())
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}

func nearestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var known []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
	return errors.New(suggest.Unknown("flag", "--"+unknown.GetSpecifiedName(), known))
}

// withUsage says what a command takes, where check would give only a count.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) == nil {
			return nil
		}
		takes := strings.TrimSpace(strings.TrimPrefix(cmd.Use, cmd.Name()))
		if takes != "" {
			return fmt.Errorf("%s takes %s, and was given %s", cmd.Name(), takes, wording.Count(len(args), "argument", "arguments"))
		}
		if info, err := os.Stat(args[0]); err == nil && info.IsDir() && cmd.Flags().Lookup("project") != nil {
			return fmt.Errorf("%s takes only flags; for a project, give --project %s", cmd.Name(), report.ShellWord(args[0]))
		}
		return fmt.Errorf("%s takes only flags, and was given %q", cmd.Name(), args[0])
	}
}
