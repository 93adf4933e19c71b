package toolserver

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/supabase/project"
)

// Supabase's own MCP server.
const (
	SupabaseName    = "supabase-mcp" // as pgtrial.yaml names it
	SupabasePackage = "@supabase/mcp-server-supabase"
	SupabaseVersion = "0.13.0" // for an experiment that names none
)

// Supabase is how an experiment runs that server.
type Supabase struct {
	Version  string
	ReadOnly bool
	Features []string
	Script   string `json:"-"` // where it is installed, once that is known
}

// The server's groups of tools. It would fetch docs from the internet, and has no account's tools when it is given one project.
var (
	usualFeatures = []string{"branching", "database", "debugging", "development", "functions"}
	allFeatures   = append([]string{"storage"}, usualFeatures...)
	exactVersion  = regexp.MustCompile(`^\d+\.\d+\.\d+(?:-[\w.-]+)?$`)
)

// NewSupabase reads "supabase-mcp" or "supabase-mcp@VERSION". Without features, it has those that the server has by default.
func NewSupabase(spec string, readOnly bool, features []string) (*Supabase, error) {
	name, version, pinned := strings.Cut(spec, "@")
	if !pinned {
		version = SupabaseVersion
	}
	if features == nil {
		features = usualFeatures
	}
	unknown := slices.IndexFunc(features, func(f string) bool { return !slices.Contains(allFeatures, f) })
	switch {
	case name != SupabaseName:
		return nil, fmt.Errorf("tools is %s or %[1]s@VERSION, not %q; mcp_servers adds a server of your own", SupabaseName, spec)
	case !exactVersion.MatchString(version):
		return nil, fmt.Errorf("%q is not an exact version, such as %s", version, SupabaseVersion)
	case len(features) == 0:
		return nil, fmt.Errorf("features is empty, so %s would have no tool", SupabaseName)
	case unknown >= 0:
		return nil, fmt.Errorf("%s A trial can have %s",
			suggest.Unknown("feature", features[unknown], allFeatures), strings.Join(allFeatures, ", "))
	}
	return &Supabase{Version: version, ReadOnly: readOnly, Features: slices.Sorted(slices.Values(features))}, nil
}

func (s *Supabase) String() string {
	if s.ReadOnly {
		return SupabaseName + "@" + s.Version + ", read-only"
	}
	return SupabaseName + "@" + s.Version
}

// Arguments point the server at a Management API. Its token goes in SUPABASE_ACCESS_TOKEN.
func (s *Supabase) Arguments(apiURL string) []string {
	args := []string{"--api-url", apiURL, "--project-ref", project.Ref, "--features", strings.Join(s.Features, ",")}
	if s.ReadOnly {
		args = append(args, "--read-only")
	}
	return args
}

// InstalledSupabase returns the script of each version of the server in the folders' node_modules, under its own name or an
// alias, or else on PATH. It runs nothing.
func InstalledSupabase(folders []string) map[string]string {
	var packages []string
	for _, folder := range folders {
		modules := filepath.Join(folder, "node_modules")
		packages = append(packages, filepath.Join(modules, SupabasePackage))
		entries, _ := os.ReadDir(modules)
		for _, entry := range entries {
			packages = append(packages, filepath.Join(modules, entry.Name()))
		}
	}
	const command = "mcp-server-supabase"
	if script, err := exec.LookPath(command); err == nil {
		script, _ = filepath.EvalSymlinks(script)
		if before, _, ok := strings.Cut(script, SupabasePackage); ok {
			packages = append(packages, before+SupabasePackage)
		}
	}
	scripts := map[string]string{}
	for _, dir := range slices.Backward(packages) { // so that the first one wins
		var about struct {
			Name, Version string
			Bin           map[string]string
		}
		raw, _ := os.ReadFile(filepath.Join(dir, "package.json"))
		if json.Unmarshal(raw, &about) == nil && about.Name == SupabasePackage && about.Bin[command] != "" {
			scripts[about.Version], _ = filepath.Abs(filepath.Join(dir, about.Bin[command]))
		}
	}
	return scripts
}
