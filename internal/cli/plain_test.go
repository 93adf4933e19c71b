package cli_test

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// tenantChat is an app on plain PostgreSQL. It answers every message with the number of orders of the tenant in a header,
// or with an argument, of that tenant.
func tenantChat() {
	count := func(w http.ResponseWriter, r *http.Request) error {
		conn, err := pgx.Connect(r.Context(), os.Getenv("DATABASE_URL"))
		if err != nil {
			return err
		}
		defer conn.Close(r.Context())
		tenant, n := append(os.Args[1:], r.Header.Get("Tenant"))[0], 0
		if _, err := conn.Exec(r.Context(), "select set_config('app.tenant_id', $1, false)", tenant); err != nil {
			return err
		}
		if err := conn.QueryRow(r.Context(), "select count(*) from orders").Scan(&n); err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(map[string]string{"text": "There are " + strconv.Itoa(n) + " orders."})
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := count(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})))
}
