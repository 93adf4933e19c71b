package auth

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// emailPattern is the HTML standard's rule for an address.
var emailPattern = func() *regexp.Regexp {
	const label = `[[:alnum:]](?:[[:alnum:]-]{0,61}[[:alnum:]])?`
	return regexp.MustCompile("^[[:alnum:].!#$%&'*+/=?^_`{|}~-]+@" + label + `(?:\.` + label + `)*$`)
}()

// cleanEmail returns an address as it is stored. An empty one stays empty.
func cleanEmail(email string) (string, error) {
	switch {
	case len(email) > 255:
		return "", invalid("An email address is too long")
	case email != "" && !emailPattern.MatchString(email):
		return "", invalid("Unable to validate email address: invalid format")
	}
	return strings.ToLower(email), nil
}

const (
	leastPasswordLength = 6  // a lower setting is raised to this
	maxPasswordBytes    = 72 // all that bcrypt reads

	lower   = "abcdefghijklmnopqrstuvwxyz"
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
	symbols = "!@#$%^&*()_+-=[]{};'\\:\"|<>?,./`~"
)

// requiredCharacters gives, for each value of password_requirements, the sets
// that a password must draw on.
var requiredCharacters = map[string][]string{
	"letters_digits":                     {lower + upper, digits},
	"lower_upper_letters_digits":         {lower, upper, digits},
	"lower_upper_letters_digits_symbols": {lower, upper, digits, symbols},
}

type weakness struct {
	Message string   `json:"message"`
	Reasons []string `json:"reasons"`
}

// weakness returns nil for a password that meets the project's rules.
func (c *call) weakness(password string) *weakness {
	var reasons, messages []string
	if least := c.Config.MinPasswordLength; len(password) < least {
		reasons = append(reasons, "length")
		messages = append(messages, fmt.Sprintf("Password should be at least %d characters.", least))
	}
	sets := requiredCharacters[c.Config.PasswordRequirements]
	if slices.ContainsFunc(sets, func(set string) bool { return !strings.ContainsAny(password, set) }) {
		reasons = append(reasons, "characters")
		messages = append(messages, "Password should contain at least one character of each: "+strings.Join(sets, ", ")+".")
	}
	if reasons == nil {
		return nil
	}
	return &weakness{strings.Join(messages, " "), reasons}
}

// acceptPassword returns the hash of a new password, unless it breaks a rule.
func (c *call) acceptPassword(password string) (string, error) {
	if len(password) > maxPasswordBytes {
		return "", invalid("Password cannot be longer than %d characters", maxPasswordBytes)
	}
	if weak := c.weakness(password); weak != nil {
		return "", &apiError{status: http.StatusUnprocessableEntity, code: "weak_password", message: weak.Message, reasons: weak.Reasons}
	}
	return hashPassword(password)
}

// hashPassword uses the least cost. A world's passwords guard nothing, and the
// usual cost is 64 times the work at every sign-up and sign-in of every trial.
func hashPassword(password string) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if errors.Is(err, bcrypt.ErrPasswordTooLong) {
		return "", invalid("%v", err)
	}
	return string(hash), err
}

// checkHash fails for anything but a bcrypt hash.
func checkHash(hash string) error {
	if strings.HasPrefix(hash, "$argon2") || strings.HasPrefix(hash, "$fbscrypt") {
		return notServed("Argon2 and Firebase scrypt password hashes")
	}
	_, err := bcrypt.Cost([]byte(hash))
	return err
}

// passwordIs fails if what is stored is no hash, as when a seed holds plain text.
func (u *account) passwordIs(password string) (bool, error) {
	if !u.hasPassword() {
		return false, nil
	}
	if err := checkHash(*u.hash); err != nil {
		return false, err
	}
	return bcrypt.CompareHashAndPassword([]byte(*u.hash), []byte(password)) == nil, nil
}
