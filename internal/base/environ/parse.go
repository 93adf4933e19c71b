package environ

import "strings"

var escapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`)

// Parse returns the variables that the text of a .env file sets. Within double quotes, \n is a line break. No value is
// expanded, so the file cannot read a variable of this process.
func Parse(text string) (variables []Variable) {
	for _, p := range parse(text) {
		if p.Name == "" || p.commented {
			continue
		}
		if strings.HasPrefix(p.text[len(p.lead):], `"`) {
			p.Value = escapes.Replace(p.Value)
		}
		variables = append(variables, p.Variable)
	}
	return variables
}
