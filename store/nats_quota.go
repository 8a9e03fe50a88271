package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// An account can require that each stream has a max_bytes, which NATS then reserves. That limit must never be what
// removes a snapshot, since it would take ledgers and marks too. So a full stream refuses writes, and Trim keeps it
// from filling.

// DefaultNATSBytes is how much is reserved on such an account: three times the default of snapshots to retain.
const DefaultNATSBytes = 6 << 30

type streamShare struct {
	stream     string
	thousandth int64
}

// streamShares are in the order in which the streams are made.
var streamShares = []streamShare{{stateStream, 80}, {serversStream, 5}, {dataStream, 600}, {auditStream, 40}, {blobStream, 275}}

// maxBytes returns the limit to give a stream that is about to be made, or 0 if the account needs none.
func (s *natsStore) maxBytes(ctx context.Context, stream string, replicas int) (int64, error) {
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return 0, err
	}
	// An account has one limit that each copy counts against, or else a limit for each number of copies.
	tier, copies := account.Tier, int64(replicas)
	if own, tiered := account.Tiers["R"+strconv.Itoa(replicas)]; tiered {
		tier, copies = own, 1
	}
	limits := tier.Limits
	if !limits.MaxBytesRequired {
		return 0, nil
	}
	toCome := streamShares[slices.IndexFunc(streamShares, func(share streamShare) bool { return share.stream == stream }):]
	share, shares := toCome[0].thousandth, int64(0)
	for _, later := range toCome {
		shares += later.thousandth
	}
	size := cmp.Or(s.reserve, DefaultNATSBytes) / 1000 * share
	if limits.MaxStore > 0 {
		// What is free is divided among the streams still to be made, so a start that was cut short can be taken up.
		size = min(size, (limits.MaxStore-int64(tier.ReservedStore)*copies)/copies/shares*share)
	}
	if limits.StoreMaxStreamBytes > 0 {
		size = min(size, limits.StoreMaxStreamBytes)
	}
	if size <= 0 {
		return 0, fmt.Errorf("%w: the account has no storage left to reserve for %s", ErrFull, stream)
	}
	return size, nil
}

func explainReserving(err error, stream string, size int64) error {
	const codeNoPeers = 10005
	api, ok := errors.AsType[*jetstream.APIError](err)
	if size == 0 || !ok || api.ErrorCode != codeStorageFull && api.ErrorCode != codeNoPeers {
		return err
	}
	return fmt.Errorf("the account requires max_bytes, and %d bytes cannot be reserved for %s; lower --nats-max-bytes: %w",
		size, stream, err)
}

// retainable lowers the size to retain to three quarters of the stream's limit. The rest is for what arrives between trims.
func (s *natsStore) retainable(size, maxBytes int64) int64 {
	most := maxBytes / 4 * 3
	if maxBytes <= 0 || size <= most {
		return size
	}
	s.trimmer.capped.Do(func() {
		slog.Warn("less is kept than --retain-bytes, to stay within a stream's max_bytes", "stream", dataStream, "bytes", most)
	})
	return most
}
