package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"
)

// NATS says how to reach JetStream, of NATS 2.12.1 or later.
type NATS struct {
	URL         string // or several, with commas; may hold a user and password, or a token
	Credentials string // a .creds file
	CA          string // PEM files
	Cert, Key   string

	// Replicas is how many copies JetStream keeps. With 0, what exists is left
	// as it is, and what is made has 3 in a cluster.
	Replicas int

	// MaxBytes is how much to reserve for each copy of the streams, if they are made on an account that requires
	// max_bytes. With 0 it is DefaultNATSBytes. It is lowered to what the account has free.
	MaxBytes int64
}

// check finds what the client would report badly: its error for a URL quotes the password.
func (n *NATS) check() error {
	for address := range strings.SplitSeq(n.URL, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		if u, err := url.Parse(address); err != nil || u.User == nil && strings.Contains(address, "@") {
			return errors.New("its URL must be like nats://USER:PASSWORD@HOST:4222, with any , / ? # or % in the password percent-encoded")
		}
	}
	if (n.Cert == "") != (n.Key == "") {
		return errors.New("a client certificate and its key go together")
	}
	return nil
}

type natsStore struct {
	conn *nats.Conn
	js   jetstream.JetStream
	self string
	lost atomic.Int64 // when the connection last broke, in Unix nanoseconds

	reserve int64 // NATS.MaxBytes

	blobs  jetstream.ObjectStore
	chunks jetstream.Stream // the same, as messages

	ctx     context.Context // until Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	state, servers, counts *feed
	doubtful               receipts
	appender               *writer[[]Batch]
	syncer                 *writer[struct{}]
	synced                 time.Time // the syncer's alone
	trimmer                trimmer
}

// OpenNATS opens the store in JetStream, and makes it if there is none.
func OpenNATS(ctx context.Context, config NATS) (Store, error) {
	s, err := connectNATS(ctx, config)
	if err != nil {
		return nil, err
	}
	if _, err := s.last(ctx, stateStream, statePrefix+copyingKey); !errors.Is(err, ErrNotFound) {
		if err == nil {
			err = errors.New("a copy into NATS is running or was cut short; let it finish, or run it again")
		}
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connectNATS(ctx context.Context, config NATS) (*natsStore, error) {
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	s := &natsStore{self: rand.Text(), reserve: config.MaxBytes, trimmer: trimmer{ledgers: map[string]ledger{}}}
	seldom := &rate.Sometimes{Interval: 10 * time.Second} // credentials that are refused are tried four times a second
	options := []nats.Option{
		nats.Name("borescope"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3),
		nats.ReconnectBufSize(-1), // a write that was refused must not go out later
		nats.DisconnectErrHandler(func(*nats.Conn, error) { s.lost.Store(time.Now().UnixNano()) }),
		nats.ReconnectHandler(func(*nats.Conn) { s.restartFeeds() }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			seldom.Do(func() { slog.Warn("NATS reports an error", "error", err) })
		}),
	}
	if config.Credentials != "" {
		options = append(options, nats.UserCredentials(config.Credentials))
	}
	if config.CA != "" {
		options = append(options, nats.RootCAs(config.CA))
	}
	if config.Cert != "" {
		options = append(options, nats.ClientCert(config.Cert, config.Key))
	}
	s.state = newFeed(s, stateStream, statePrefix+">")
	s.servers = newFeed(s, serversStream, serversPrefix+">")
	s.counts = newFeed(s, dataStream, countPrefix+"*")
	var err error
	if s.conn, err = nats.Connect(config.URL, options...); err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.appender, s.syncer = newWriter(s.commit), newWriter(s.sync)
	if s.js, err = jetstream.New(s.conn); err == nil {
		err = s.setUp(ctx, config.Replicas)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in NATS: %w", err), s.Close())
	}
	return s, nil
}

func (s *natsStore) Close() error {
	s.cancel()
	s.workers.Wait()
	s.appender.close()
	s.syncer.close()
	// Saying so spares the other servers the wait for this one's lease to run out.
	if !s.synced.IsZero() {
		ctx, cancel := context.WithTimeout(context.Background(), attemptTime)
		defer cancel()
		_, _ = s.js.PublishMsg(ctx, tombstone(s.leaseSubject()))
	}
	s.conn.Close()
	return nil
}

func (s *natsStore) Backup(context.Context, io.Writer) error { return errors.ErrUnsupported }
func (s *natsStore) sealed()                                 {}
