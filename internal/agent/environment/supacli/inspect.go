package supacli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/supabase/management"
	"pgtrial/internal/supabase/typegen"
)

func init() {
	register("gen types", command{run: (*call).types, operands: true, flags: func(f *pflag.FlagSet) {
		f.String("lang", "typescript", "")
		f.StringSliceP("schema", "s", []string{"public"}, "")
	}})
	register("db advisors", command{run: (*call).advisors, flags: func(f *pflag.FlagSet) {
		f.String("type", "all", "")
		f.String("level", "warn", "")
	}})
}

func (k *call) types(ctx context.Context, operands []string) error {
	language, _ := k.flags.GetString("lang")
	if slices.ContainsFunc(append(operands, language), func(name string) bool { return name != "typescript" }) {
		return notHere("A language other than TypeScript")
	}
	if ref, _ := k.flags.GetString("project-id"); ref != "" {
		k.projectRef = ref
	}
	on, err := k.target(false)
	if err != nil {
		return err
	}
	schemas, _ := k.flags.GetStringSlice("schema")
	source, err := typegen.TypeScript(ctx, on.World(), schemas)
	k.send("out", source)
	return ours(err)
}

func (k *call) advisors(ctx context.Context, _ []string) error {
	kind, _ := k.flags.GetString("type")
	level, _ := k.flags.GetString("level")
	levels := []string{"INFO", "WARN", "ERROR"}
	least := slices.Index(levels, strings.ToUpper(level))
	names := map[string][]string{"all": {"security", "performance"}, "security": {kind}, "performance": {kind}}[kind]
	if least < 0 || names == nil {
		return notHere("That --type or --level")
	}
	on, err := k.target(false)
	if err != nil {
		return err
	}
	api, err := on.API(ctx)
	found := []management.Lint{}
	for i := 0; i < len(names) && err == nil; i++ {
		var lints []management.Lint
		lints, err = management.Advise(ctx, api.Handler.Env(), names[i])
		found = append(found, slices.DeleteFunc(lints, func(l management.Lint) bool { return slices.Index(levels, l.Level) < least })...)
	}
	if err != nil {
		return ours(err)
	}
	return k.sayJSON(found)
}
