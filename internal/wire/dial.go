package wire

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// The routes that an agent's token opens.
const (
	ConnectPath = "/api/v1/agent/connect"
	DebugPath   = "/api/v1/agent/debug/" // and the file's SHA-256
)

// Endpoint is a server, as an agent reaches it.
type Endpoint struct {
	URL   string // http:// or https://
	Token string
	TLS   *tls.Config // nil for the system's roots
}

func (e Endpoint) header() http.Header { return http.Header{"Authorization": {"Bearer " + e.Token}} }

// Dial connects, says hello and waits to be welcomed. ctx bounds only that.
func (e Endpoint) Dial(ctx context.Context, hello Hello) (*Conn, error) {
	rest, ok := strings.CutPrefix(strings.TrimRight(e.URL, "/"), "http")
	if !ok {
		return nil, fmt.Errorf("the server's address, %q, must start with http:// or https://", e.URL)
	}
	dialer := websocket.Dialer{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: e.TLS, HandshakeTimeout: 10 * time.Second,
		WriteBufferSize: 64 << 10, WriteBufferPool: &writeBuffers,
	}
	ws, resp, err := dialer.DialContext(ctx, "ws"+rest+ConnectPath, e.header())
	if resp != nil {
		defer func() { _ = resp.Body.Close() }()
	}
	if errors.Is(err, websocket.ErrBadHandshake) && resp != nil {
		return nil, refused(resp)
	} else if err != nil {
		return nil, err
	}
	c := NewConn(ws)
	defer context.AfterFunc(ctx, c.Close)()
	hello.Protocol = cmp.Or(hello.Protocol, Protocol)
	if err := c.greet(&hello); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

var writeBuffers sync.Pool

func (c *Conn) greet(hello *Hello) error {
	if err := c.Send(Message{Hello: hello}); err != nil {
		return err
	}
	m, err := c.Receive()
	if err == nil && m.Welcome == nil {
		return errors.New("the server did not answer hello")
	}
	return err
}

// FetchDebug copies a debug file that the server offered, and checks its hash.
func (e Endpoint) FetchDebug(ctx context.Context, file DebugFile, to io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(e.URL, "/")+DebugPath+file.SHA256, nil)
	if err != nil {
		return err
	}
	req.Header = e.header()
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: e.TLS, DisableKeepAlives: true}}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return refused(resp)
	}
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), io.LimitReader(resp.Body, file.Size)); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != file.SHA256 {
		return fmt.Errorf("the debug file arrived with SHA-256 %s, not %s", got, file.SHA256)
	}
	return nil
}

func refused(resp *http.Response) error {
	var problem struct{ Detail string }
	if json.NewDecoder(io.LimitReader(resp.Body, 4096)).Decode(&problem) != nil || problem.Detail == "" {
		return fmt.Errorf("the server answered %s", resp.Status)
	}
	return fmt.Errorf("the server answered %s: %s", resp.Status, problem.Detail)
}

// Backoff is how long to wait before dialling again after so many failures in
// a row. It is random, so that a fleet does not come back all at once.
func Backoff(failures int) time.Duration {
	most := min(250*time.Millisecond<<min(failures, 5), 4*time.Second)
	return most/4 + rand.N(most*3/4)
}
