//go:build deploy && linux

package guest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var (
	cuts = flag.Int("cuts", 20, "how often to cut the power")
	seed = flag.Uint64("seed", 1, "chooses when the power fails, and what the disk loses")
)

// The power fails once the guest has written up to this many sectors.
const (
	// startSectors counts from the boot. That covers the recovery of the file system and of the node, and the new WAL.
	startSectors = 3000
	// loadSectors counts from when every client has had a reply. That covers a checkpoint and a snapshot.
	loadSectors = 3000
)

// nodeInit is the guest's first process. Frequent snapshots give the cuts more to hit.
const nodeInit = `ip address add 10.0.2.15/24 dev eth0; ip link set eth0 up; mount -t ext4 /dev/vdb /mnt; ` +
	`exec /clone/incrd serve --name cut --data /mnt --listen 10.0.2.15:6379 --allow-anonymous --snapshot-entries 100`

func TestPowerCutsLoseNothingThatWasAcknowledged(t *testing.T) {
	succeeds(t, cutPower(t, testcluster.Incrd(t), *cuts, *seed))
}

func TestPowerCutsExposeALogWithoutSync(t *testing.T) {
	const path, call = "internal/durable/syncdata_linux.go", "syscall.Fdatasync(int(file.Fd()))"
	source, dir := contentOf(t, repository+path), t.TempDir()
	requireText(t, source, call)
	succeeds(t, os.WriteFile(filepath.Join(dir, "nosync.go"), []byte(strings.Replace(source, call, "error(nil)", 1)), 0o600))
	onHost(t, repository, `go build -overlay <(echo "{\"Replace\": {\"$1\": \"$2/nosync.go\"}}") -o "$2/incrd" ./cmd/incrd`, path, dir)

	// If the store has outrun the lost log, the node refuses to start. That is right, but it is the clients' checks
	// that are on trial here, so they get a new disk.
	var err error
	for attempt := range uint64(10) {
		err = cutPower(t, filepath.Join(dir, "incrd"), 20, *seed+attempt)
		if err == nil || !strings.Contains(err.Error(), "raft.db is damaged") {
			break
		}
		t.Log("the node has noticed the loss before any client")
	}
	if !errors.Is(err, errBroken) {
		t.Fatalf("the cuts did not notice: %v", err)
	}
	t.Log("as it should,", err)
}

// A cutRig is what outlasts the boots of a lone node.
type cutRig struct {
	t          *testing.T
	random     *rand.Rand
	binaryDisk string
	data       *volatileDisk
	clients    []client
	// clock is the time at every boot. A clock that ran on would keep Snowflakes apart without any help from the disk.
	clock string
}

// cutPower returns the first broken promise.
func cutPower(t *testing.T, binary string, times int, seed uint64) error {
	programs, data := t.TempDir(), t.TempDir()
	onHost(t, programs, `cp "$1" incrd; ./incrd init --data "$2"`, binary, data)
	image, err := os.ReadFile(diskOf(t, data, "512M"))
	succeeds(t, err)
	r := &cutRig{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), binaryDisk: diskOf(t, programs, "128M"), data: newVolatileDisk(image),
		clients: newClients(), clock: time.Now().UTC().Format("2006-01-02T15:04:05"),
	}
	// One more boot checks what the last cut has left.
	for n := range times + 1 {
		if err := r.bootAndCut(n%4 == 2 && n < times); err != nil {
			return fmt.Errorf("after %d cuts with -seed %d: %w", n, seed, err)
		}
	}
	t.Log("acknowledged:", r.clients)
	return nil
}

// bootAndCut runs the node under load until its power fails. An early cut may come before the node serves.
func (r *cutRig) bootAndCut(early bool) error {
	t := r.t
	budget, arm := int64(math.MaxInt64), func() {}
	if early {
		budget = r.random.Int64N(startSectors)
	} else {
		sectors := r.random.Int64N(loadSectors)
		arm = func() { r.data.budget.Store(sectors) }
	}
	r.data.budget.Store(budget)

	socket, addr := filepath.Join(t.TempDir(), "disk"), testcluster.FreeAddr(t)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	succeeds(t, err)
	defer func() { _ = listener.Close() }()
	guest := startQEMU(t, r.binaryDisk, nodeInit, "-rtc", "base="+r.clock,
		"-drive", "if=none,id=data,format=raw,cache=writeback,file=nbd+unix:///?socket="+socket, "-device", "virtio-blk-pci,drive=data",
		"-nic", "user,model=virtio,restrict=on,hostfwd=tcp:"+addr+"-:6379")
	succeeds(t, listener.SetDeadline(time.Now().Add(testcluster.Patience)))
	cable, err := listener.Accept()
	if err != nil {
		t.Fatalf("waiting for QEMU: %v\n%s", err, guest.console)
	}
	defer func() { _ = cable.Close() }()
	diskEnded := make(chan error, 1)
	go func() { diskEnded <- r.data.serve(cable) }()

	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	loadEnded := make(chan error, 1)
	go func() {
		// QEMU accepts connections at once, and would queue them for a guest that is still booting.
		for ctx.Err() == nil && !strings.Contains(guest.console.String(), "10.0.2.15:6379") {
			time.Sleep(100 * time.Millisecond)
		}
		loadEnded <- r.load(ctx, addr, arm)
	}()
	select {
	case err = <-diskEnded:
	case err = <-loadEnded:
		return fmt.Errorf("%w\n%s", err, guest.console)
	}
	guest.Kill()
	stop()
	if broken := <-loadEnded; errors.Is(broken, errBroken) {
		return broken
	} else if err != nil {
		// The kernel panics when its first process ends, and QEMU then exits.
		return fmt.Errorf("the node has ended: %w\n%s", err, guest.console)
	}
	// The number of cached sectors varies from run to run, so the disk must not draw from the schedule's source.
	lost, cached := r.data.losePower(rand.New(rand.NewPCG(r.random.Uint64(), 0)))
	t.Logf("the disk lost %d of %d cached sectors; early: %t", lost, cached, early)
	return nil
}

// load runs the clients until ctx ends or a promise is broken. It calls allServed once every client has had a reply.
func (r *cutRig) load(ctx context.Context, addr string, allServed func()) error {
	node := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, DialerRetries: 1, ReadTimeout: patience, PoolSize: len(r.clients)})
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = node.Close() })
	var served atomic.Int64
	var running sync.WaitGroup
	errs := make([]error, len(r.clients))
	for i, c := range r.clients {
		running.Go(func() {
			defer stop()
			err := persist(ctx, func() error { return c.resume(ctx, node) })
			for first := true; err == nil; first = false {
				err = persist(ctx, func() error { return c.take(ctx, node) })
				if first && err == nil && served.Add(1) == int64(len(r.clients)) {
					allServed()
				}
			}
			errs[i] = err
		})
	}
	running.Wait()
	for _, err := range errs {
		if errors.Is(err, errBroken) {
			return err
		}
	}
	return errors.Join(errs...)
}

// persist repeats a request until it succeeds, a promise is broken or ctx ends.
func persist(ctx context.Context, request func() error) error {
	for ; ; time.Sleep(100 * time.Millisecond) {
		if err := request(); err == nil || errors.Is(err, errBroken) || ctx.Err() != nil {
			return err
		}
	}
}
