package scaffold

const configExamples = `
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
`

// configFile returns a pgtrial.yaml with comments. grants may be empty.
func configFile(project, grants string, noTokenHook bool) string {
	d := &document{}
	d.comment("pgtrial's settings. A flag or an environment variable overrules each.")
	d.section("The folder that holds the supabase folder or the migrations.")
	d.set("project", project)
	d.section(`What "pgtrial run" runs: tasks files, eval folders, or folders of them.`)
	d.set("evals", inline{[]any{tasksFile}})
	d.WriteString(configExamples)
	if grants != "" {
		d.section("The default grants of new tables.")
		d.set("grants", grants)
	}
	if noTokenHook {
		d.turnOffTokenHook()
	}
	return d.String()
}

func (d *document) turnOffTokenHook() {
	d.section("The project's settings name a token hook that does not exist. Take this out once it does.")
	d.set("token_hook", false)
}
