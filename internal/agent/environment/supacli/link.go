package supacli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pgtrial/internal/agent/recorder"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/project"
)

const linkFile = localdev.Folder + "/" + project.LinkFile

func init() {
	register("login", command{run: (*call).login, flags: func(f *pflag.FlagSet) { f.String("token", "", "") }})
	register("link", command{run: (*call).link, flags: func(f *pflag.FlagSet) { f.Bool("skip-pooler", false, "") }})
	register("unlink", command{run: (*call).unlink})
	register("projects list", command{run: (*call).projects})
	register("projects api-keys", command{run: (*call).apiKeys})
}

// linkedRef is the project that the command is meant for, or "".
func (k *call) linkedRef() string {
	text, _ := fs.ReadFile(k.Workspace.FS(), linkFile)
	return cmp.Or(k.projectRef, strings.TrimSpace(string(text)))
}

// hosted returns the project that pushes, deploys and secrets go to. If the eval has none, the local stack stands for it.
func (k *call) hosted() (*recorder.Recorder, error) {
	switch ref := k.linkedRef(); {
	case k.Hosted == nil:
		return k.Recorder, nil
	case ref == "":
		return nil, errors.New("cannot find the project's ref. Have you run supabase link?")
	case ref != project.Ref:
		return nil, noProject(ref)
	}
	return k.Hosted, nil
}

func noProject(ref string) error {
	return fmt.Errorf("the project %q was not found; supabase projects list shows those that you have", ref)
}

// target returns the database that the flags name, or else the one that the command works on by default.
func (k *call) target(linkedByDefault bool) (*recorder.Recorder, error) {
	address, _ := k.flags.GetString("db-url")
	if remote, _ := k.flags.GetString("remote"); remote != "linked" {
		address = cmp.Or(address, remote)
	}
	switch {
	case k.Hosted == nil && k.stopped.Load() && !k.linked:
		return nil, errStopped
	case k.Hosted == nil:
		return k.Recorder, nil
	case k.local && k.linked:
		return nil, errors.New("give only one of --local and --linked")
	case strings.Contains(address, project.Ref):
		return k.Hosted, nil
	case address != "" && strings.Replace(address, "@localhost:", "@127.0.0.1:", 1) != k.DBURL:
		return nil, notHere("A database other than the local one and the linked one")
	case address == "" && (k.linked || k.projectRef != "" || linkedByDefault && !k.local):
		return k.hosted()
	case k.stopped.Load():
		return nil, errStopped
	}
	return k.Recorder, nil
}

func (k *call) login(context.Context, []string) error { return k.finish(nil, "You are now logged in.") }

func (k *call) link(context.Context, []string) error {
	switch ref := k.linkedRef(); {
	case ref == "":
		return errors.New("give the project with --project-ref; supabase projects list shows those that you have")
	case ref != project.Ref && k.Hosted == nil: // the prompt may name a project that this eval was never given
		return notHere("The project " + ref)
	case ref != project.Ref:
		return noProject(ref)
	}
	return k.finish(k.Workspace.Write(linkFile, project.Ref), "Finished supabase link.")
}

func (k *call) unlink(context.Context, []string) error {
	if _, err := fs.Stat(k.Workspace.FS(), linkFile); err != nil {
		return errors.New("no project is linked")
	}
	return k.finish(k.Workspace.Remove(linkFile), "Finished supabase unlink.")
}

func (k *call) projects(context.Context, []string) error {
	linked := k.linkedRef() == project.Ref
	if k.output == "json" {
		return k.sayJSON([]map[string]any{{"id": project.Ref, "ref": project.Ref, "name": "Project", "linked": linked}})
	}
	const row = "%-6s | %-20s | %s"
	k.say(row, "LINKED", "REFERENCE ID", "NAME")
	k.say(row, map[bool]string{true: "●"}[linked], project.Ref, "Project")
	return nil
}

func (k *call) apiKeys(ctx context.Context, _ []string) error {
	hosted, err := k.hosted()
	if err != nil {
		return err
	}
	keys, err := hosted.Keys(ctx)
	if err != nil {
		return ours(err)
	}
	named := map[string]string{
		"anon": keys.Anon, "service_role": keys.ServiceRole, "publishable": keys.Publishable, "secret": keys.SecretKey,
	}
	var all []map[string]string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if all = append(all, map[string]string{"name": name, "api_key": named[name]}); k.output == "env" {
			k.say("SUPABASE_%s_KEY=%q", strings.ToUpper(name), named[name])
		} else if k.output != "json" {
			k.say("%-12s | %s", name, named[name])
		}
	}
	if k.output == "json" {
		return k.sayJSON(all)
	}
	return nil
}
