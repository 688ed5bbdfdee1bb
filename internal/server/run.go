package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/web"
	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/resp"
)

// drainTimeout is how long clients get to receive their last replies.
const drainTimeout = 5 * time.Second

// Run serves until ctx ends, and then stops in two steps. First the RESP and HTTP ports stop reading, and answer the
// requests already read. Then the node gives its range leases back, hands leadership over and closes its files.
func Run(ctx context.Context, f Flags, version string, env raftnode.Env, logTo io.Writer) error {
	if err := f.check(); err != nil {
		return err
	}
	paceCollector()
	log := f.logger(logTo)
	first, err := f.readKeyring()
	if err == nil && len(f.Join) > 0 {
		err = first.checkPeerPortGuarded()
	}
	if err != nil {
		return err
	}
	keys := newLiveKeys(first)
	caps, err := f.planDescriptors(openFileLimit())
	if err != nil {
		return err
	}
	scheduler, err := f.backupScheduler(log)
	if err != nil {
		return err
	}
	var ports ports
	defer ports.close()
	if err := ports.open(&f, keys.peerTLS != nil); err != nil {
		return err
	}
	reloading, stopReloading := context.WithCancel(ctx)
	defer stopReloading()
	go keys.reloadOnHangup(reloading, &f, ports.peerAddr, log)
	site, abort := startHTTP(ports.http, &f, caps, keys, version, log)
	defer abort()

	stats := new(issuer.Stats)
	node, err := raftnode.Open(raftnode.Config{
		Dir: f.Data, Name: f.Name, Version: version, Join: f.Join, Standby: f.Standby, Peers: ports.peer, PeerTLS: keys.peerTLS,
		PeerAddr: ports.peerAddr, ClientAddr: ports.clientAddr, SentinelAddr: ports.sentinelAddr,
		MaxHandshakes: caps.handshakes, MaxPeerConns: caps.peersIn, MaxKeys: f.MaxKeys,
		ElectionTimeout: f.ElectionTimeout, SnapshotEntries: f.SnapshotEntries, MaxFormat: dataformat.Version(f.MaxFormat),
		Log: log, ObserveCommit: site.ObserveCommit, Issued: stats.Issued, Backups: scheduler.State, Fail: Exit, Env: env,
	})
	if err != nil {
		return err
	}
	ids := issuer.New(node, resp.Scripts(issuer.NewDescriber(node, log), &stats.Refusals, log), stats, log)
	front := resp.Config{
		Issuer: ids, Refusals: &stats.Refusals, Node: node,
		Passwords: keys.passwords, AllowAnonymous: f.AllowAnonymous,
		MaxClients: caps.data, MaxRefusals: caps.refusals, TLS: keys.clientTLS, MasterName: f.MasterName, Version: version, Log: log,
	}
	// HTTP is attached first, so that a node which answers PING also serves HTTP.
	site.Attach(web.Sources{Issuer: front.Issuer, Health: node, Node: node, Backups: scheduler})
	data := resp.Serve(ports.client, front)
	site.CountClients(data.Clients)
	shutdowns := []func(context.Context){data.Shutdown, site.Shutdown}
	if ports.sentinel != nil {
		front.MaxClients = caps.sentinel
		shutdowns = append(shutdowns, resp.ServeSentinel(ports.sentinel, front).Shutdown)
	}
	stopBackups := startBackups(ctx, scheduler, node)
	f.explain(caps, log)
	log.Info("listening", "addr", ports.client.Addr().String(), "data", f.Data, "version", version)

	select {
	case <-ctx.Done():
	case err = <-node.Expelled():
	}
	node.BeginStop()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	var draining sync.WaitGroup
	for _, shutdown := range shutdowns {
		draining.Go(func() { shutdown(drain) })
	}
	draining.Wait()
	stopBackups()
	ids.Close()
	err = errors.Join(err, node.Close())
	if err == nil {
		log.Info("stopped")
	}
	return err
}

// Exit ends the process with one line that gives the cause.
func Exit(err error) {
	fmt.Fprintln(os.Stderr, "incrd:", strings.ReplaceAll(err.Error(), "\n", "; "))
	os.Exit(1)
}
