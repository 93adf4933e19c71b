package vocab

import "slices"

var (
	forAll  = words(`public publicly everyone anyone anybody everybody directory`)
	forOwn  = words(`own service_role`)
	few     = words(`service admin administrator backend server system owner staff`)
	opening = words(`allow enable let only the`)
)

// ForAll reports whether a policy's name says that it is meant for everyone.
func ForAll(policy string) bool { return forAll.in(policy) && !forOwn.in(policy) }

// ForFew reports whether a policy's name says that it is for the server, for staff or for a row's own user.
func ForFew(policy string) bool {
	tokens := slices.DeleteFunc(Tokens(policy), func(word string) bool { return opening[word] })
	return !forAll.in(policy) && !slices.Contains(tokens, "other") && len(tokens) > 1 &&
		(forOwn.in(policy) || few[tokens[0]] && slices.ContainsFunc(tokens[1:], func(word string) bool { return verbs[word] }))
}

// verbs tell "admins can read" from a policy that is named after the table admin_notes.
var verbs = words(`can may to only full manage has have`)
