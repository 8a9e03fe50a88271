package store

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/borescope/borescope/internal/testutil/natstest"
)

// claiming relays one connection to a NATS server, which then seems to be of another version.
func claiming(t *testing.T, address, version string) (url string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _, _ = l.Close(), server.Close() })
	go func() {
		client, err := l.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		go func() { _, _ = io.Copy(server, client) }()
		claim := regexp.MustCompile(`^(INFO .*"version":)"[^"]*"`) // which the server repeats
		for from := bufio.NewReader(server); err == nil; {
			var line string
			if line, err = from.ReadString('\n'); err == nil {
				_, err = io.WriteString(client, claim.ReplaceAllString(line, `$1"`+version+`"`))
			}
		}
	}()
	return "nats://" + l.Addr().String()
}

func TestANATSThatCannotStoreSnapshotsIsRefusedAtTheStart(t *testing.T) {
	address := natstest.Start(t, 1).Nodes[0].Address
	for version, works := range map[string]bool{"2.9.25": false, "2.12.0": false, "2.12.1": true, "2.100.0-dev": true} {
		s, err := OpenNATS(t.Context(), NATS{URL: claiming(t, address, version)})
		if err == nil {
			must(t, s.Close())
		}
		if works != (err == nil) || !works && !strings.Contains(err.Error(), version+": borescope needs NATS 2.12.1") {
			t.Errorf("NATS %s: %v", version, err)
		}
	}
}

func TestPastTheLimitOfConsumersFollowSaysSo(t *testing.T) {
	config := filepath.Join(t.TempDir(), "conf")
	must(t, os.WriteFile(config, []byte("jetstream { limits { default_max_consumers: 3 } }"), 0o600))
	s := openURL(t, natstest.Start(t, 1, "-c", config).URL()) // the counts take one
	failed := make(chan error, 3)
	follow := func(ctx context.Context) error {
		return s.Follow(ctx, "p", func(string, []byte) {}, func(err error) { failed <- err })
	}
	named := func(err error) bool {
		return errors.Is(err, ErrUnavailable) && strings.Contains(err.Error(), "max_consumers")
	}
	first, closeFirst := context.WithCancel(t.Context())
	defer closeFirst()
	must(t, errors.Join(follow(first), follow(t.Context())))
	if err := follow(t.Context()); !named(err) {
		t.Fatalf("one too many: %v", err)
	}
	closeFirst()
	eventually(t, "a stream that closed has made room", func() bool { return follow(t.Context()) == nil })

	// A consumer that is lost, as with its NATS server, may find its place gone.
	js := s.Store.(*natsStore).js
	stream, err := js.Stream(t.Context(), dataStream)
	must(t, err)
	lowered := stream.CachedInfo().Config
	lowered.MaxConsumers = 1
	_, err = js.UpdateStream(t.Context(), lowered)
	must(t, err)
	var followers []*jetstream.ConsumerInfo
	for info := range stream.ListConsumers(t.Context()).Info() {
		if strings.HasPrefix(info.Config.FilterSubject, snapshotPrefix) {
			followers = append(followers, info)
		}
	}
	must(t, stream.DeleteConsumer(t.Context(), followers[0].Name))
	eventually(t, "the follower is told", func() bool { return len(failed) > 0 })
	if err := <-failed; !named(err) {
		t.Errorf("it was told %v", err)
	}
}
