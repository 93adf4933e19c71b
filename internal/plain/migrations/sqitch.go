package migrations

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// planLine is a change or, with @, a tag. A change that starts with - is one to revert.
var planLine = regexp.MustCompile(`^\s*([+-]?)\s*(@?[^\s@#\[%][^\s#\[]*)`)

var createsTemporary = regexp.MustCompile(`(?i)\bcreate\s+temp(?:orary)?\s`)

// sqitch reads the deploy script of each change, in the order of the plan. Sqitch gives them to psql.
func (r *reader) sqitch(dir string) error {
	settings, base, err := r.sqitchSettings(dir)
	if err != nil {
		return err
	}
	option := func(name string) string { return cmp.Or(settings["engine.pg."+name], settings["core."+name]) }
	folder := func(name, otherwise string) string {
		if option(name) == "" {
			return otherwise
		}
		return path.Join(base, option(name))
	}
	top := folder("top_dir", dir)
	deploy := folder("deploy_dir", path.Join(top, "deploy"))
	reworked := folder("reworked_deploy_dir", deploy)
	if option("reworked_deploy_dir") == "" && option("reworked_dir") != "" {
		reworked = path.Join(base, option("reworked_dir"), "deploy")
	}
	extension := "." + cmp.Or(option("extension"), "sql")
	variables := map[string]string{}
	for _, section := range []string{"core.variables.", "deploy.variables.", "engine.pg.variables."} {
		for key, value := range settings {
			if name, ok := strings.CutPrefix(key, section); ok {
				variables[name] = value
			}
		}
	}

	plan := path.Join(dir, "sqitch.plan")
	text, err := r.text(plan)
	if err != nil {
		return err
	}
	lines := strings.Split(text, "\n")
	names := make([]string, len(lines))
	for i, line := range lines {
		if m := planLine.FindStringSubmatch(line); m != nil && m[1] == "-" {
			return fmt.Errorf("%s:%d: the plan reverts %s, which Sqitch does not deploy either", r.shown(plan), i+1, m[2])
		} else if m != nil {
			names[i] = m[2]
		}
	}
	for i, name := range names {
		if name == "" || name[0] == '@' {
			continue
		}
		script := path.Join(deploy, name+extension)
		// The earlier script of a reworked change is named for one of the tags between the two.
		if next := slices.Index(names[i+1:], name); next >= 0 {
			script = path.Join(reworked, name+"@TAG"+extension)
			for _, tag := range names[i+1 : i+1+next] {
				if tagged := path.Join(reworked, name+tag+extension); strings.HasPrefix(tag, "@") && r.exists(tagged) {
					script = tagged
				}
			}
		}
		f, err := r.file(script)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", r.shown(plan), i+1, err)
		}
		if f.Title = name; createsTemporary.MatchString(f.Text) {
			f.Text = "discard temp; " + f.Text // each script has a session of its own
		}
		parts, err := r.psql(f, base, variables)
		if err != nil {
			return err
		}
		r.add(parts...)
	}
	return nil
}

var (
	confSection = regexp.MustCompile(`^\s*\[\s*([\w.-]+)(?:\s+"(.*)")?\s*\]`)
	confSetting = regexp.MustCompile(`^\s*([\w-]+)\s*=\s*(?:"(.*)"|([^#;]*[^#;\s]))`)
)

// sqitchSettings reads sqitch.conf, which has Git's format, into keys such as core.top_dir. base is its folder.
func (r *reader) sqitchSettings(dir string) (settings map[string]string, base string, err error) {
	name := r.above(dir, 3, "sqitch.conf")
	if name == "" {
		return nil, dir, nil
	}
	text, err := r.text(name)
	settings = map[string]string{}
	section := ""
	for line := range strings.Lines(text) {
		if m := confSection.FindStringSubmatch(line); m != nil {
			section = strings.TrimSuffix(strings.ToLower(m[1])+"."+m[2], ".")
		} else if m := confSetting.FindStringSubmatch(line); m != nil {
			settings[section+"."+m[1]] = m[2] + m[3]
		}
	}
	return settings, path.Dir(name), err
}
