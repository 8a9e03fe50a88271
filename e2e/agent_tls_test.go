package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
)

func TestAgentTrustsOnlyItsCA(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	public, private, err := ed25519.GenerateKey(nil)
	rig.Must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	rig.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	rig.Must(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	rig.Must(t, os.WriteFile(r.Path("cert.pem"), certPEM, 0o600))
	rig.Must(t, os.WriteFile(r.Path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	r.Client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	r.StartServer("--tls-cert", r.Path("cert.pem"), "--tls-key", r.Path("key.pem"))

	wary := r.Run(r.Borescope(r.AgentArgs()...))
	wary.Logged("not connected.*certificate")
	wary.Stop()
	r.StartAgent("--tls-ca", r.Path("cert.pem"))
	probeWorks(t, r.Start("lab"))
}
