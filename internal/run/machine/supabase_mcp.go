package machine

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"pgtrial/internal/agent/toolserver"
)

// FindSupabaseServer returns the script of that version of Supabase's MCP server. It downloads and runs nothing.
func (m *Machine) FindSupabaseServer(version string) (string, error) {
	cache, err := m.Cache()
	if err != nil {
		return "", err
	}
	own := filepath.Join(cache, toolserver.SupabaseName, version)
	script := toolserver.InstalledSupabase(append(filepath.SplitList(m.Env("PGTRIAL_SUPABASE_MCP")), own, "."))[version]
	if _, err := os.Stat(script); err != nil {
		return "", fmt.Errorf("%s %s is not installed. Install it with:\n  npm install --ignore-scripts --prefix %q %[1]s@%[2]s",
			toolserver.SupabasePackage, version, own)
	}
	if _, err := exec.LookPath("node"); err != nil {
		return "", errors.New(toolserver.SupabasePackage + " needs the program node, which was not found. Install Node.js 20 or later")
	}
	return script, nil
}

// supabaseServers reports on each version that an experiment names, or else on the default one.
func (tell doctor) supabaseServers(m *Machine) {
	versions := map[string]bool{}
	for _, x := range m.Config.AllExperiments() {
		if server, _ := x.Supabase(); server != nil { // a mistake was reported when the file was read
			versions[server.Version] = true
		}
	}
	if len(versions) == 0 {
		versions[toolserver.SupabaseVersion] = true
	}
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		if script, err := m.FindSupabaseServer(version); err != nil {
			tell.say("missing", "mcp-server", err.Error(), "")
		} else {
			tell.say("ok", "mcp-server", "Supabase's "+version+" in "+script+"; it was not tried", "")
		}
	}
}
