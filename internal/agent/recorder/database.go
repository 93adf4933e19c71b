package recorder

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/world"
)

// DatabaseURL is the connection string of a port that Database serves.
func DatabaseURL(address, password string) string {
	return fmt.Sprintf("postgresql://postgres:%s@%s/postgres", password, address)
}

// Database returns a server of the PostgreSQL protocol, for the role postgres. It
// signs the client in itself, so that the password can be the "postgres" that
// agents type while the real one stays ours.
func (rec *Recorder) Database(password string) func(net.Conn) {
	return func(conn net.Conn) {
		ctx, leave, ok := rec.Enter(rec.ctx)
		if !ok {
			return
		}
		defer leave()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		client := pgproto3.NewBackend(conn, conn)
		client.SetMaxBodyLen(1 << 16)
		if err := rec.connect(ctx, conn, client, password); err != nil {
			refuse(client, err)
		}
	}
}

func refuse(client *pgproto3.Backend, err error) {
	refusal := &pgproto3.ErrorResponse{Severity: "FATAL", Code: "08004", Message: err.Error()}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		refusal.Code, refusal.Message = pgErr.Code, pgErr.Message
	}
	client.Send(refusal)
	_ = client.Flush()
}

func (rec *Recorder) connect(ctx context.Context, conn net.Conn, client *pgproto3.Backend, password string) error {
	settings, err := greet(conn, client, password, rec.Gap)
	if err != nil || settings == nil {
		return err
	}
	var session *world.Session
	if err := rec.With(func(s *localdev.Instance) error {
		session, err = s.World.Session(ctx, settings)
		return err
	}); err != nil {
		return err
	}
	defer session.End()
	server, err := hijack(ctx, session)
	if err != nil {
		return err
	}
	welcome(client, server)
	defer context.AfterFunc(ctx, func() { _ = server.Conn.Close() })()
	sandbox.Splice(overheard{conn, &rec.kept}, server.Conn)
	return nil
}

func hijack(ctx context.Context, session *world.Session) (*pgconn.HijackedConn, error) {
	if err := session.PgConn().SyncConn(ctx); err != nil {
		return nil, err
	}
	return session.PgConn().Hijack()
}

// welcome tells a client that it is connected.
func welcome(client *pgproto3.Backend, server *pgconn.HijackedConn) {
	client.Send(&pgproto3.AuthenticationOk{})
	for name, value := range server.ParameterStatuses {
		client.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	client.Send(&pgproto3.BackendKeyData{ProcessID: server.PID, SecretKey: server.SecretKey})
	client.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	_ = client.Flush()
}

// greet returns the settings that a client asks for, once it has given the password.
// They are nil for a request to cancel, which is not served: disconnecting stops a query.
func greet(conn net.Conn, client *pgproto3.Backend, password string, gap func(string)) (map[string]string, error) {
	var settings map[string]string
	for settings == nil {
		message, err := client.ReceiveStartupMessage()
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			settings = m.Parameters
		case *pgproto3.SSLRequest, *pgproto3.GSSEncRequest:
			_, _ = conn.Write([]byte("N"))
		default:
			return nil, err
		}
	}
	if user, database := settings["user"], settings["database"]; user != "postgres" || database != "postgres" && database != "" {
		gap(fmt.Sprintf("a connection to the database %q as %q", database, user))
		return nil, errors.New("this port serves only the database postgres, as the role postgres")
	}
	delete(settings, "user")
	delete(settings, "database")
	client.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(client.Flush(), client.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return nil, err
	}
	message, err := client.Receive()
	if given, ok := message.(*pgproto3.PasswordMessage); err != nil || !ok ||
		subtle.ConstantTimeCompare([]byte(given.Password), []byte(password)) != 1 {
		return nil, &pgconn.PgError{Code: "28P01", Message: `password authentication failed for user "postgres"`}
	}
	return settings, nil
}
