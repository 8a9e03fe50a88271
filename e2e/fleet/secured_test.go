package fleet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/borescope/borescope/e2e/internal/manual"
	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/probes"
)

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func save(r *rig.Rig, name string, text []byte) string {
	rig.Must(r.T, os.WriteFile(r.Path(name), text, 0o600))
	return r.Path(name)
}

// certify saves a certificate for 127.0.0.1 that is its own CA, and its key.
func certify(r *rig.Rig, name, prefix string) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	rig.Must(r.T, err)
	form := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	form.Subject.CommonName = name
	block := func(kind string, der []byte) []byte {
		return append([]byte(prefix), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return save(r, name+".crt", block("CERTIFICATE", sure(x509.CreateCertificate(rand.Reader, form, form, public, private)))),
		save(r, name+".key", block("PRIVATE KEY", sure(x509.MarshalPKCS8PrivateKey(private))))
}

func TestCommandsTrustOnlyTheirCA(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	cert, key := certify(r, "server", "\ufeff")
	r.StartServer("--tls-cert", cert, "--tls-key", key)
	says(r, 1, "--tls-ca", "token", "list", "--server", r.URL)
	says(r, 0, "", "token", "list", "--server", r.URL, "--tls-ca", cert)
	says(r, 1, "a name that its certificate has", "ps", "--server", strings.Replace(r.URL, "127.0.0.1", "localhost", 1), "--tls-ca", cert)
	says(r, 1, "HTTPS server", "ps", "--server", strings.Replace(r.URL, "https", "http", 1))
}

// operate saves the settings of a NATS whose users are signed by an operator, and returns what makes a user's credentials.
func operate(r *rig.Rig) (settings string, user func(name string, may jwt.Permissions) string) {
	operator, system, account := sure(nkeys.CreateOperator()), sure(nkeys.CreateAccount()), sure(nkeys.CreateAccount())
	systemID, accountID := sure(system.PublicKey()), sure(account.PublicKey())
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, Streams: -1, Consumer: -1}
	settings = save(r, "nats.conf", fmt.Appendf(nil, "operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}\n",
		sure(jwt.NewOperatorClaims(sure(operator.PublicKey())).Encode(operator)), systemID,
		systemID, sure(jwt.NewAccountClaims(systemID).Encode(operator)), accountID, sure(claims.Encode(operator))))
	return settings, func(name string, may jwt.Permissions) string {
		key := sure(nkeys.CreateUser())
		claims := jwt.NewUserClaims(sure(key.PublicKey()))
		claims.Permissions = may
		return save(r, name, sure(jwt.FormatUserConfig(sure(claims.Encode(account)), sure(key.Seed()))))
	}
}

func TestReplicasWorkOnASecuredNATSWithTheManualsPermissions(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	natsCert, natsKey := certify(r, "nats", "")
	cert, key := certify(r, "replica", "")
	settings, user := operate(r)
	url := natstest.StartOn(t, "127.0.0.1", 1, "-c", settings, "--tlsverify", "--tlscert", natsCert, "--tlskey", natsKey, "--tlscacert", cert).URL()
	var listed struct{ Publish, Subscribe jwt.StringList }
	rig.Must(t, json.Unmarshal([]byte(manual.Blocks(t, "fleet.md", "json")[0]), &listed))
	may := jwt.Permissions{Pub: jwt.Permission{Allow: listed.Publish}, Sub: jwt.Permission{Allow: listed.Subscribe}}

	flags := []string{"--nats", url}
	refused := func(message string, more ...string) {
		t.Helper()
		says(r, 1, message, slices.Concat([]string{"server", "--listen", "127.0.0.1:0", "--data", r.Path("server")}, flags, more)...)
	}
	refused("unknown authority")
	flags = append(flags, "--nats-ca", natsCert)
	refused("connect to NATS")
	refused("go together", "--nats-cert", cert)
	flags = append(flags, "--nats-cert", cert, "--nats-key", key)
	refused("Authorization Violation")
	refused("open the store in NATS: nats: permissions violation", "--nats-creds", user("mute", jwt.Permissions{Pub: jwt.Permission{Deny: []string{">"}}}))
	flags = append(flags, "--nats-creds", user("borescope", may))

	// The agent is on one replica, so the other needs records, a catalog, a dry compile and snapshots from NATS.
	near, far := startServer(t, flags...), startServer(t, flags...)
	agents := newAgents(1, 1, near)
	run(t, agents)
	awaitProcesses(t, far, 1)
	id := create(t, far, 100)
	rig.Must(t, agents[0].Emit(snapshot(id, 1), snapshot(id, 2)))
	drained(t, agents)
	if got := rig.List[probes.Snapshot](far, "/probes/"+id+"/snapshots"); len(got) != 2 {
		t.Errorf("got %+v", got)
	}
	rig.Must(t, admin(far).DeleteProbe(t.Context(), id))
	if log := near.Server.Stderr() + far.Server.Stderr(); strings.Contains(log, "Violation") {
		t.Error(log)
	}
}
