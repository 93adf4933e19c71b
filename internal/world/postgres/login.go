package postgres

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A saved data folder holds no password of ours, so a cluster starts by
// trusting the superuser, on a socket in a private folder, until Admin has
// connected. From then on every login needs a password, and the superuser has none.
const requirePasswords = "local all all scram-sha-256\nhost all all 127.0.0.1/32 scram-sha-256\n"

func trustSuperuser(name string) string { return fmt.Sprintf("local all %q trust\n", name) }

func (c *Cluster) writeAccessRules(rules string) error {
	data, err := os.OpenRoot(c.data())
	if err != nil {
		return err
	}
	defer data.Close()
	return data.WriteFile("pg_hba.conf", []byte(rules), 0o600)
}

// Login gives role a new random password, and returns how to connect with it.
// It uses Admin.
func (c *Cluster) Login(ctx context.Context, role string) (*pgx.ConnConfig, error) {
	config, err := c.config(role, rand.Text())
	if err == nil {
		err = c.Readmit(ctx, config)
	}
	return config, err
}

// Readmit makes the result of an earlier Login work again, whatever has been done to its role
// since. It uses Admin.
func (c *Cluster) Readmit(ctx context.Context, login *pgx.ConnConfig) error {
	verifier, err := scramVerifier(login.Password)
	if err != nil {
		return err
	}
	name := pgx.Identifier{login.User}.Sanitize()
	if _, err := c.admin.Exec(ctx, "alter role "+name+" login connection limit -1 valid until 'infinity' password '"+
		verifier+"'"); err != nil {
		return fmt.Errorf("setting a password for %s: %w", login.User, err)
	}
	return nil
}

// URL is a login's connection string for other programs, over the port that
// Listen asked for.
func URL(login *pgx.ConnConfig) string {
	return fmt.Sprintf("postgresql://%s@127.0.0.1:%d/postgres", url.UserPassword(login.User, login.Password), login.Port)
}

// SearchPath is the value of search_path that names these schemas.
func SearchPath(first string, rest ...string) string {
	path := pgx.Identifier{first}.Sanitize()
	for _, schema := range rest {
		path += ", " + pgx.Identifier{schema}.Sanitize()
	}
	return path
}

// config states everything that a PG* variable could otherwise choose.
func (c *Cluster) config(role, password string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig("host=/ port=5432 dbname=postgres user=u password=p sslmode=disable sslnegotiation=postgres " +
		"channel_binding=disable require_auth='' target_session_attrs=any connect_timeout=30 min_protocol_version=3.0 " +
		"max_protocol_version=3.0")
	if err != nil {
		return nil, fmt.Errorf("a PG* environment variable is in the way: %w", err)
	}
	config.Host, config.User, config.Password = c.scratch.Dir, role, password
	config.Port = uint16(c.port())
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8"}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

// scramVerifier is what the server stores for password. Many iterations protect
// a password that can be guessed. Ours is random, so one iteration keeps logins quick.
func scramVerifier(password string) (string, error) {
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, 1, sha256.Size)
	if err != nil {
		return "", err
	}
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored := sha256.Sum256(key("Client Key"))
	encode := base64.StdEncoding.EncodeToString
	return "SCRAM-SHA-256$1:" + encode(salt) + "$" + encode(stored[:]) + ":" + encode(key("Server Key")), nil
}

// notUpYet reports whether err is from a server that may still be starting.
func notUpYet(err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code == "57P03"
	}
	_, ok := errors.AsType[*net.OpError](err)
	return ok
}
