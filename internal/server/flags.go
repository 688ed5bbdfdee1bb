// Package server wires a node together from the flags of incrd serve.
package server

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/credentials"
)

// Flags are the flags of incrd serve.
type Flags struct {
	Data      string `default:"./incrd-data" help:"Data folder, on a local disk (${default}). Without --join, incrd init --data or incrd restore must have made it." placeholder:"DIR"`
	Listen    string `default:"127.0.0.1:6379" help:"Address for Redis clients (${default})." placeholder:"ADDR"`
	Advertise string `help:"Address at which clients reach this node, if not --listen. Sentinel needs it if the node listens on all addresses." placeholder:"ADDR"`
	Name      string `help:"This node's name, unique in the cluster; the host name by default." placeholder:"NAME"`

	Join          []string `help:"Peer addresses of the cluster's nodes, which may include this one. Without them the node stands alone." placeholder:"ADDR"`
	PeerListen    string   `default:"127.0.0.1:7379" help:"Address for the other nodes (${default})." placeholder:"ADDR"`
	PeerAdvertise string   `help:"Address at which the other nodes reach this one, if not --peer-listen. May be a DNS name, but not 0.0.0.0." placeholder:"ADDR"`
	Standby       bool     `help:"Join as a member that keeps a copy and forwards requests, but never votes."`

	Sentinel   string   `help:"Address for Sentinel discovery; off by default." placeholder:"ADDR"`
	MasterName string   `default:"incrd" help:"The cluster's name in Sentinel."`
	HTTP       string   `name:"http" help:"Address for the JSON API, the status page, metrics, health checks and Leaf and Tinyid routes; off by default." placeholder:"ADDR"`
	HTTPHost   []string `name:"http-host" help:"More DNS names under which the HTTP port serves callers that have no password or token." placeholder:"NAME"`
	OpenLeaf   bool     `help:"Serve Leaf's routes without the password or a token."`

	BackupTo    string        `help:"Folder, or s3://BUCKET/PREFIX, to which the leader writes backups. Give every voter the same. S3 takes AWS's usual variables, files and roles." placeholder:"DIR|URL"`
	BackupEvery time.Duration `default:"1h" help:"Time between scheduled backups; at least 1s."`
	BackupKeep  int           `default:"48" help:"How many of this cluster's scheduled backups to keep, up to 10000; 0 keeps all."`

	credentials.Flags `embed:""`
	OldPasswordFile   string `help:"File with a second password that is accepted, for a rotation; may be empty." placeholder:"FILE"`
	AllowAnonymous    bool   `help:"Serve other hosts even without a password."`
	PeerSecretFile    string `help:"File with a secret of 16 bytes or more, the same on every node. With --join, this or peer certificates are required beyond loopback, and with a password or --tls-ca." placeholder:"FILE"`
	OldPeerSecretFile string `help:"File with a second secret that is accepted, for a rotation; may be empty." placeholder:"FILE"`
	PeerTLSCert       string `name:"peer-tls-cert" help:"PEM certificate for the peer port, in place of the peer secret." placeholder:"FILE"`
	PeerTLSKey        string `name:"peer-tls-key" help:"PEM key of that certificate." placeholder:"FILE"`
	PeerTLSCA         string `name:"peer-tls-ca" help:"PEM authority of all members' certificates." placeholder:"FILE"`

	ElectionTimeout time.Duration `default:"150ms" help:"Raft's timeout, from 20ms to 10s. A failover takes up to four times as long. Raise it if overloaded machines cause elections."`
	MaxClients      int           `default:"10000" help:"Most connections on each client port, if the limit on open files allows."`
	MaxKeys         int64         `default:"50000000" help:"Most keys in the store; beyond that, only new keys are refused. Give every voter the same."`
	SnapshotEntries uint64        `default:"16384" help:"Log entries between snapshots."`
	MaxFormat       uint8         `help:"Keep the cluster from activating a data format above this, so that an upgrade can be undone; no limit by default." placeholder:"N"`
	LogLevel        string        `default:"info" enum:"debug,info,warn,error" help:"One of debug, info, warn and error."`
	LogFormat       string        `default:"text" enum:"text,json" help:"Either text or json."`
}

// isPlainName keeps names safe to show in INFO, tables and Sentinel's messages.
func isPlainName(name string) bool {
	return utf8.RuneCountInString(name) <= 128 && plainCharacters.MatchString(name)
}

// With {1,128} in place of +, compiling this would take half of the program's start.
var plainCharacters = regexp.MustCompile(`^[\pL\pN._:@-]+$`)

var dnsName = regexp.MustCompile(`^[\w.-]{1,254}$`)

// check validates the flags without reading any file, and fills in the default name.
func (f *Flags) check() error {
	if f.Name == "" {
		f.Name, _ = os.Hostname() // if this fails, the check below asks for --name
	}
	switch {
	case f.Data == "":
		return errors.New("--data is empty; give a folder")
	case !isPlainName(f.Name):
		return fmt.Errorf("the name %q will not do; give --name 1 to 128 letters, digits, dots, dashes or underscores", f.Name)
	case !isPlainName(f.MasterName):
		return errors.New("--master-name must be 1 to 128 letters, digits, dots, dashes or underscores")
	case f.ElectionTimeout < 20*time.Millisecond || f.ElectionTimeout > 10*time.Second:
		return errors.New("--election-timeout must be from 20ms to 10s")
	case f.Standby && len(f.Join) == 0:
		return errors.New("--standby needs --join, with the peer addresses of the voters")
	case f.MaxClients < 1:
		return errors.New("--max-clients must be 1 or more")
	case f.MaxKeys < 1:
		return errors.New("--max-keys must be 1 or more")
	case f.SnapshotEntries < 1:
		return errors.New("--snapshot-entries must be 1 or more")
	case f.MaxFormat != 0 && (dataformat.Version(f.MaxFormat) < dataformat.OldestServed || dataformat.Version(f.MaxFormat) > dataformat.Newest()):
		return fmt.Errorf("--max-format must be from %d to %d, the formats that this release serves", dataformat.OldestServed, dataformat.Newest())
	}
	for i := range f.HTTPHost {
		if f.HTTPHost[i] = strings.TrimSpace(f.HTTPHost[i]); !dnsName.MatchString(f.HTTPHost[i]) {
			return fmt.Errorf("--http-host %q is not a DNS name; give a whole one without a port, such as ids.example.com", f.HTTPHost[i])
		}
	}
	for i := range f.Join {
		f.Join[i] = strings.TrimSpace(f.Join[i])
		if err := checkReachable("--join", f.Join[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkReachable refuses an address that others could not dial.
func checkReachable(flag, addr string) error {
	host, port, _ := net.SplitHostPort(addr)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || !isPlainName(host) ||
		net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("%s %q is not an address that others can reach; give a host name or IP, not 0.0.0.0, and a port", flag, addr)
	}
	return nil
}

func (f *Flags) logger(out io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.LogLevel)) // the flag is an enum
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options)).With("name", f.Name)
	}
	return slog.New(slog.NewTextHandler(out, options)).With("name", f.Name)
}
