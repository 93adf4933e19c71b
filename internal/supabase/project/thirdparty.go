package project

import "strings"

// ThirdParty is the provider that a section [auth.third_party.NAME] turns on. It is zero if there is none.
type ThirdParty struct {
	Name             string
	Issuer, Audience string // of its tokens; empty where the settings do not say
}

// The providers.
const (
	Clerk    = "Clerk"
	Auth0    = "Auth0"
	Firebase = "Firebase"
	Cognito  = "Cognito"
	WorkOS   = "WorkOS"
)

// FirebaseProject returns the provider for a project's id at Firebase.
func FirebaseProject(id string) ThirdParty {
	return ThirdParty{Name: Firebase, Issuer: "https://securetoken.google.com/" + id, Audience: id}
}

// thirdParty returns the provider that is on. The Supabase CLI allows only one.
func (v *values) thirdParty(sections map[string]map[string]any) ThirdParty {
	for _, section := range []string{"clerk", "auth0", "firebase", "aws_cognito", "workos"} {
		prefix := "auth.third_party." + section + "."
		if !v.flag(prefix+"enabled", sections[section]["enabled"], false) {
			continue
		}
		text := func(key string) string { return v.text(prefix+key, sections[section][key], "") }
		switch section {
		case "clerk":
			return ThirdParty{Name: Clerk, Issuer: "https://" + text("domain")}
		case "auth0":
			host := strings.TrimSuffix(text("tenant")+"."+text("tenant_region"), ".")
			return ThirdParty{Name: Auth0, Issuer: "https://" + host + ".auth0.com/"}
		case "firebase":
			return FirebaseProject(text("project_id"))
		case "aws_cognito":
			return ThirdParty{Name: Cognito, Issuer: "https://cognito-idp." + text("user_pool_region") + ".amazonaws.com/" + text("user_pool_id")}
		}
		return ThirdParty{Name: WorkOS, Issuer: text("issuer_url")}
	}
	return ThirdParty{}
}
