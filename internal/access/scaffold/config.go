package scaffold

import (
	"fmt"
)

// Config is a commented pgtrial.yaml.
func Config(project, tasks string) string {
	return fmt.Sprintf(`# pgtrial's settings. A flag or an environment variable overrules each.

# The supabase folder, or the one above it.
project: %s

# What "pgtrial run" runs: tasks files, eval folders, or folders of them.
evals: [%s]

# Agents to run. With none, it is the scripted reference agent, which calls no model.
# experiments:
#   claude: {agent: claude}                  # needs ANTHROPIC_API_KEY
#   mine: {agent: "exec:node my-agent.js"}   # your own

# For "pgtrial access".
# access:
#   users: [ann@example.com]                 # the seeded users to show
#   rows: evals/rows.sql                     # rows for tables that pgtrial cannot fill
#   intended:                                # findings that are no fault, each with its reason
#     read:public.profiles: Profiles are public.

# limits:
#   statement_timeout: 5s
`, flow(project), flow(tasks))
}
