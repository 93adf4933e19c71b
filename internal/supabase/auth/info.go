package auth

import (
	"strings"

	"pgtrial/internal/supabase/token"
)

func (c *call) health() (any, error) {
	return map[string]string{
		"version":     "pgtrial",
		"name":        "GoTrue",
		"description": "GoTrue is a user registration and authentication API",
	}, nil
}

func (c *call) publicKeys() (any, error) {
	c.w.Header().Set("Cache-Control", "public, max-age=600")
	return map[string][]token.JWK{"keys": {c.Keys.Public()}}, nil
}

const otherProviders = `apple azure bitbucket discord facebook figma fly github gitlab google kakao keycloak
	linkedin linkedin_oidc notion phone slack slack_oidc snapchat spotify twitch twitter workos zoom`

func (c *call) settings() (any, error) {
	providers := map[string]bool{"email": c.Config.EmailSignup, "anonymous_users": c.Config.AnonymousSignIn}
	for name := range strings.FieldsSeq(otherProviders) {
		providers[name] = false
	}
	return map[string]any{
		"external":                         providers,
		"disable_signup":                   !c.Config.Signup,
		"mailer_autoconfirm":               !c.Config.ConfirmEmail,
		"phone_autoconfirm":                true,
		"sms_provider":                     "",
		"saml_enabled":                     false,
		"saml_private_key_next_configured": false,
		"passkeys_enabled":                 false,
	}, nil
}
