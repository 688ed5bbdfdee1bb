package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/sleep"
)

const (
	// batchSize commands share a pipeline. With keys of 1 KiB that is still well
	// below the server's 8 MiB for one command.
	batchSize    = 2000
	batchTimeout = time.Minute
	// A node waits 3 s for a leader before answering LOADING, so these attempts outlast several elections.
	maxAttempts = 5
	retryPause  = 200 * time.Millisecond
)

// A server is the incrd cluster, with the settings that decide what a raise does.
type server struct {
	client    *redis.Client
	rules     *ruleSet
	floor     int64
	clusterID string
	format    dataformat.Version // the active data format
}

func openServer(ctx context.Context, client *redis.Client) (*server, error) {
	s := &server{client: client}
	rules := redis.NewMapStringInterfaceSliceCmd(ctx, "SEQ.RULE", "LIST")
	floor, info := redis.NewIntCmd(ctx, "SEQ.FLOOR"), redis.NewInfoCmd(ctx, "INFO", "raft")
	if err := s.send(ctx, rules, floor, info); err != nil {
		return nil, fmt.Errorf("cannot list the rules of %s: %w; check the cluster with incrd status, and give its password, not a token",
			client.Options().Addr, err)
	}
	s.floor, s.clusterID = floor.Val(), info.Item("Raft", "raft_cluster_id")
	format, _ := strconv.ParseUint(info.Item("Raft", "raft_format"), 10, 8)
	if s.format = dataformat.Version(format); s.format < dataformat.V2 {
		return nil, fmt.Errorf("%s is in data format 1; upgrade its cluster, or use the incrd that it runs", client.Options().Addr)
	}
	home, err := s.readSite(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings of %s: %w; check the cluster with incrd status", client.Options().Addr, err)
	}
	s.rules, err = parseRules(rules.Val(), home)
	return s, err
}

func (s *server) readSite(ctx context.Context) (site.Site, error) {
	if s.format < dataformat.V3 {
		return site.None, nil
	}
	number := redis.NewIntCmd(ctx, "SEQ.SITE")
	if err := s.send(ctx, number); err != nil || errors.Is(number.Err(), redis.Nil) {
		return site.None, err
	}
	return site.Numbered(number.Val()), nil
}

// now is the time by which dated keys go. Only the leader knows it exactly.
func (s *server) now(ctx context.Context) (time.Time, error) {
	clock := redis.NewMapStringInterfaceCmd(ctx, "SEQ.CLOCK")
	err := s.send(ctx, clock)
	unixMs, ok := clock.Val()["time_ms"].(int64)
	if err == nil && !ok {
		err = errors.New("SEQ.CLOCK has no time_ms; use the same version of incrd as the server")
	}
	return time.UnixMilli(unixMs), err
}

// send runs one pipeline, and repeats it through a change of leader or a broken
// connection. It returns the first failure.
func (s *server) send(ctx context.Context, cmds ...redis.Cmder) error {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		pipe := s.client.Pipeline()
		for _, cmd := range cmds {
			cmd.SetErr(nil)
			_ = pipe.Process(ctx, cmd) // only queues the command
		}
		_, err := pipe.Exec(ctx)
		for i := 0; errors.Is(err, redis.Nil) && i < len(cmds); i++ {
			err = cmp.Or(cmds[i].Err(), err) // a null may hide a later failure
		}
		if err == nil || errors.Is(err, redis.Nil) {
			return nil
		}
		if attempt == maxAttempts || !isPassing(err) {
			return err
		}
		if !sleep.For(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

func isReply(err error) bool {
	_, ok := errors.AsType[redis.Error](err)
	return ok
}

func isPassing(err error) bool {
	return !isReply(err) || redis.HasErrorPrefix(err, "LOADING") || redis.HasErrorPrefix(err, "UNKNOWN")
}

// redact removes a secret from an error, in case a server has echoed it.
func redact(err error, secret string) error {
	if secret == "" || !strings.Contains(err.Error(), secret) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), secret, "***"))
}
