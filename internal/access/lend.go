package access

// Role is the database role that a's requests run as.
func (a *Actor) Role() string { return a.role }

// Claims are those of a's token, as JSON.
func (a *Actor) Claims() string { return string(a.claims) }
