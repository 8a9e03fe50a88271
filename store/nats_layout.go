package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
)

// What JetStream holds.
const (
	stateBucket = "borescope_state" // table.key: a record
	stateStream = "KV_" + stateBucket
	statePrefix = "$KV." + stateBucket + "."

	serversBucket = "borescope_servers" // servers.id: a lease
	serversStream = "KV_" + serversBucket
	serversPrefix = "$KV." + serversBucket + "."

	// These three share a stream, so that one atomic batch writes them all.
	// Each subject holds one message.
	dataStream     = "borescope_snapshots"
	snapshotPrefix = "borescope.data.snapshot." // probe.number
	countPrefix    = "borescope.data.count."    // probe: a ledger
	markPrefix     = "borescope.data.mark."     // source: a mark

	blobBucket      = "borescope_blobs"
	blobStream      = "OBJ_" + blobBucket
	blobInfoPrefix  = "$O." + blobBucket + ".M." // the name, in base64: an ObjectInfo
	blobChunkPrefix = "$O." + blobBucket + ".C." // its NUID: the chunks, in order

	auditStream  = "borescope_audit"
	auditSubject = "borescope.audit"
	askPrefix    = "borescope.ask." // and a server

	natsFormatKey = "meta.format"
	copyingKey    = "meta.copying"
)

const (
	leaseTime = 10 * time.Second

	// tombstoneLife is how long a deletion stays in its stream. A server that
	// is out of touch for half as long stops answering, lest it has missed one.
	tombstoneLife = 7 * 24 * time.Hour

	setUpTime = 30 * time.Second // a cluster that has just started has no leader yet
)

// oldestNATS is the first release whose atomic batches can be conditional.
const oldestNATS = "2.12.1"

var errOldNATS = errors.New("borescope needs NATS " + oldestNATS + " or later, on every server of a cluster")

func (s *natsStore) setUp(ctx context.Context, replicas int) error {
	if version := s.conn.ConnectedServerVersion(); version != "" && semver.Compare("v"+version, "v"+oldestNATS) < 0 {
		return fmt.Errorf("this is NATS %s: %w", version, errOldNATS)
	}
	ctx, cancel := context.WithTimeout(ctx, setUpTime)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, operationTime)
		err := s.create(attempt, replicas)
		cancel()
		// A request that is not permitted gets no answer, like one during an election.
		if refused := s.conn.LastError(); err != nil && errors.Is(refused, nats.ErrPermissionViolation) {
			return refused
		}
		if !passing(err) || !pause(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

func (s *natsStore) create(ctx context.Context, replicas int) error {
	existing, err := s.js.Stream(ctx, stateStream)
	switch {
	case err == nil:
		replicas = cmp.Or(replicas, existing.CachedInfo().Config.Replicas)
		stored, err := s.last(ctx, stateStream, statePrefix+natsFormatKey)
		if err == nil {
			err = checkFormat(string(stored.Data))
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	case !errors.Is(err, jetstream.ErrStreamNotFound):
		return err
	case replicas == 0 && s.conn.ConnectedClusterName() != "":
		replicas = 3
	}
	replicas = max(replicas, 1)
	for _, c := range []jetstream.KeyValueConfig{
		{Bucket: stateBucket, LimitMarkerTTL: time.Minute, Replicas: replicas},
		{Bucket: serversBucket, LimitMarkerTTL: tombstoneLife, TTL: leaseTime, Replicas: replicas},
	} {
		err := s.ensure(ctx, "KV_"+c.Bucket, replicas, func(maxBytes int64) error {
			c.MaxBytes = maxBytes
			_, err := s.js.CreateKeyValue(ctx, c)
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, c := range []jetstream.StreamConfig{
		{
			Name: dataStream, Subjects: []string{"borescope.data.>"}, MaxMsgsPerSubject: 1,
			AllowAtomicPublish: true, AllowMsgTTL: true, Replicas: replicas,
		},
		{Name: auditStream, Subjects: []string{auditSubject}, MaxMsgs: maxEvents, Replicas: replicas},
	} {
		err := s.ensure(ctx, c.Name, replicas, func(maxBytes int64) error {
			if c.MaxBytes = maxBytes; maxBytes > 0 && c.Name == dataStream {
				c.Discard = jetstream.DiscardNew
			}
			_, err := s.js.CreateStream(ctx, c)
			return err
		})
		if err != nil {
			return err
		}
	}
	err = s.ensure(ctx, blobStream, replicas, func(maxBytes int64) error {
		_, err := s.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: blobBucket, Replicas: replicas, MaxBytes: maxBytes})
		return err
	})
	if err == nil {
		s.blobs, err = s.js.ObjectStore(ctx, blobBucket)
	}
	if err == nil {
		s.chunks, err = s.js.Stream(ctx, blobStream)
	}
	if err == nil {
		_, err = s.js.Publish(ctx, statePrefix+natsFormatKey, []byte(strconv.Itoa(format)))
	}
	return err
}

func (s *natsStore) makeStream(
	ctx context.Context, name string, replicas int, create func(maxBytes int64) error,
) (jetstream.Stream, error) {
	size, err := s.maxBytes(ctx, name, replicas)
	if err == nil {
		err = create(size)
	}
	if errors.Is(err, jetstream.ErrLimitMarkerTTLNotSupported) {
		return nil, errOldNATS
	}
	// Whatever came of that, another server may have made it meanwhile, with another size.
	stream, missing := s.js.Stream(ctx, name)
	if missing != nil {
		return nil, cmp.Or(explainReserving(err, name, size), missing)
	}
	return stream, nil
}

// ensure makes a stream that is missing. Of one that exists it changes only
// the copies, so that an operator's placement and limits stay.
func (s *natsStore) ensure(ctx context.Context, name string, replicas int, create func(maxBytes int64) error) error {
	stream, err := s.js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = s.makeStream(ctx, name, replicas, create)
	}
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if name == dataStream && !config.AllowAtomicPublish {
		return errOldNATS
	}
	if config.Replicas != replicas {
		config.Replicas = replicas
		_, err = s.js.UpdateStream(ctx, config)
	}
	return err
}
