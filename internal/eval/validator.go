package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
)

// Validator collects the mistakes in one file. A Kind reads from it what the eval declares.
type Validator struct {
	// Eval holds the checks before the one that is being validated. It is nil for pgtrial.yaml.
	*Eval
	// Groups gives, for each group and each owner of a row, the personas that the group stands for.
	Groups map[string]map[string][]string

	file   string
	limits Limits
	errs   []error

	refusal int  // the line of the first check that someone cannot do something
	success bool // whether any check that counts needs someone to be able to
}

// Mistake records one, at a line of the file.
func (v *Validator) Mistake(line int, format string, args ...any) {
	v.errs = append(v.errs, strict.Errorf(v.file, line, format, args...))
}

// Mistakes is how many have been recorded.
func (v *Validator) Mistakes() int { return len(v.errs) }

func (v *Validator) result() error {
	const mostShown = 20
	if more := len(v.errs) - mostShown; more > 0 {
		v.errs = append(v.errs[:mostShown], fmt.Errorf("%s: and %d more mistakes", v.file, more))
	}
	return errors.Join(v.errs...)
}

// OneOf records each of names that is not known, with the nearest that is. what is the word for one of them.
func (v *Validator) OneOf(line int, what string, known []string, names ...string) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			v.Mistake(line, "%s", suggest.Unknown(what, name, known))
		}
	}
}

// OnlyOne records a mistake if an earlier check is of c's kind.
func (v *Validator) OnlyOne(c *Check) {
	if v.Any(func(other *Check) bool { return other.Key == c.Key }) {
		v.Mistake(c.Line(), "an eval can have one %s check", c.Key)
	}
}

// Globs validates paths or globs of the workspace.
func (v *Validator) Globs(line int, globs ...string) {
	for _, glob := range globs {
		if v.Local == nil {
			v.Mistake(line, "this eval gives the agent no workspace, so there are no files")
		} else if !fs.ValidPath(glob) || !doublestar.ValidatePattern(glob) {
			v.Mistake(line, "%q is not a path or a glob within the workspace, such as supabase/migrations/*.sql", glob)
		}
	}
}

// Hosts validates the hosts that a sandbox may reach.
func (v *Validator) Hosts(line int, hosts []string) {
	for _, host := range hosts {
		if err := proxy.CheckHost(host); err != nil {
			v.Mistake(line, "%v", err)
		}
	}
}

// NeedsAPI records a mistake if the eval does not serve the API.
func (v *Validator) NeedsAPI(line int) {
	if slices.ContainsFunc(servedServices, func(name string) bool { return !slices.Contains(v.Services, name) }) {
		v.Mistake(line, "this check needs the services %s, which the front matter of %s leaves out",
			strings.Join(servedServices, ", "), PromptFile)
	}
}

// Rights records that c requires a refusal, a success, or both. An eval with refusals needs a success as their control.
func (v *Validator) Rights(c *Check, line int, refuses, allows bool) {
	if refuses {
		v.refusal = cmp.Or(v.refusal, line)
	}
	v.success = v.success || allows && !c.Advisory
}

// Actors lists the names that a check can act as: the personas, the stranger, and then others.
func (v *Validator) Actors(others ...string) []string {
	return slices.Concat(v.personaNames(), []string{spec.Stranger}, others)
}

func (v *Validator) personaNames() (names []string) {
	for _, p := range v.Personas {
		names = append(names, p.Name)
	}
	return names
}

// Scope says what references mean in a check that acts as self.
func (v *Validator) Scope(self string) spec.Scope {
	return spec.Scope{Personas: v.Actors(), Markers: v.Markers, Self: self}
}
