package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/sleep"
)

const (
	devNodes = 3
	// The other ports of a node lie this far above its client port.
	devPeerOffset, devHTTPOffset, devSentinelOffset = 1000, 2000, 20000
	devTimeout                                      = 20 * time.Second
)

type devCommand struct {
	Data string `default:"./incrd-dev" help:"Folder for the nodes' data, which is kept from run to run (${default})." placeholder:"DIR"`
	Port int    `default:"6379" help:"The first node's Redis port; the others take the next two. Peer, HTTP and Sentinel ports are 1000, 2000 and 20000 above."`

	ElectionTimeout time.Duration `default:"150ms" help:"The nodes' Raft timeout. Raise it on a busy machine."`
}

func (c *devCommand) addr(node, offset int) string {
	return fmt.Sprintf("127.0.0.1:%d", c.Port+node+offset)
}

// Run goes on when a node dies, so that killing one shows a failover.
func (c *devCommand) Run(ctx context.Context) error {
	if err := c.checkPorts(); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var nodes sync.WaitGroup
	defer nodes.Wait()
	defer stop()
	starting, failed := context.WithTimeout(running, devTimeout)
	defer failed()
	summary := "\nincrd dev is ready; Ctrl-C stops it\n"
	for i := range devNodes {
		node, err := c.start(running, i)
		if err != nil {
			return err
		}
		summary += fmt.Sprintf("  node%d  redis-cli -p %d   Sentinel %s   http://%s/   pid %d\n",
			i+1, c.Port+i, c.addr(i, devSentinelOffset), c.addr(i, devHTTPOffset), node.Process.Pid)
		nodes.Go(func() {
			if _ = node.Wait(); running.Err() == nil {
				fmt.Fprintf(os.Stderr, "node%d has ended: %v\n", i+1, node.ProcessState)
			}
			failed()
		})
	}
	err := c.found(starting)
	if err == nil {
		fmt.Println(summary)
		nodes.Wait()
		err = errors.New("every node has ended; see their messages above")
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// checkPorts comes first, so that nothing is ever sent to someone else's server.
func (c *devCommand) checkPorts() error {
	if highest := math.MaxUint16 - devSentinelOffset - devNodes + 1; c.Port < 1 || c.Port > highest {
		return fmt.Errorf("--port must be from 1 to %d, since the Sentinel ports lie %d above", highest, devSentinelOffset)
	}
	for i := range devNodes {
		for _, offset := range []int{0, devPeerOffset, devHTTPOffset, devSentinelOffset} {
			listener, err := net.Listen("tcp", c.addr(i, offset))
			if err != nil {
				return fmt.Errorf("%w; stop what uses it, perhaps a Redis, or choose other ports with --port", err)
			}
			_ = listener.Close()
		}
	}
	return nil
}

func (c *devCommand) start(ctx context.Context, i int) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var peers []string
	for peer := range devNodes {
		peers = append(peers, c.addr(peer, devPeerOffset))
	}
	name := fmt.Sprintf("node%d", i+1)
	node := exec.CommandContext(ctx, self, "serve", "--name", name, "--data", filepath.Join(c.Data, name),
		"--listen", c.addr(i, 0), "--peer-listen", peers[i], "--join", strings.Join(peers, ","),
		"--sentinel", c.addr(i, devSentinelOffset), "--http", c.addr(i, devHTTPOffset),
		"--election-timeout", c.ElectionTimeout.String())
	// Settings that are meant for a real node would not suit three on one host.
	node.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "INCRD_") })
	node.Stderr, node.WaitDelay = os.Stderr, devTimeout
	node.Cancel = func() error { return node.Process.Signal(syscall.SIGTERM) }
	return node, node.Start()
}

// found runs init, which does nothing if the data is from an earlier run.
func (c *devCommand) found(ctx context.Context) error {
	first := connection{Addr: c.addr(0, 0)}
	for {
		err := first.with(ctx, func(client *redis.Client) error { return client.Do(ctx, "RAFT.INIT").Err() })
		if err == nil {
			return nil
		}
		if !sleep.For(ctx, 50*time.Millisecond) {
			return fmt.Errorf("the cluster did not start; see the nodes' messages above (%w)", err)
		}
	}
}
