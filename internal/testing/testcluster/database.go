package testcluster

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Where Debian installs the servers.
const (
	MariaDBServer = "/usr/sbin/mariadbd"
	PostgresBin   = "/usr/lib/postgresql/15/bin"
)

// A Database is a SQL server on loopback that ends with the test. It has the
// empty database shop, and a superuser without a password.
type Database struct {
	*Process
	// Addr is its host and port, and URL names shop and the superuser.
	Addr, URL string

	t          T
	stop       syscall.Signal
	bin        string   // the folder of its client programs
	client     []string // the one that runs SQL from standard input, with its flags
	connection []string // the flags that lead any of them to this server and no other
}

// MariaDB starts Debian's MariaDB, with further flags for the server.
func MariaDB(t T, flags ...string) *Database {
	t.Helper()
	dir := serverDir(t)
	common := []string{"--no-defaults", "--datadir=" + dir + "/data", "--innodb-log-file-size=4M", "--innodb-flush-method=nosync"}
	runToEnd(t, unprivileged(dir, "/usr/bin/mariadb-install-db",
		slices.Concat(common, []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"})...))
	return startMySQL(t, dir, "/usr/bin", unprivileged(dir, MariaDBServer, slices.Concat(common, flags)...))
}

// MySQL starts the MySQL whose programs are in the folder bin.
func MySQL(t T, bin string, flags ...string) *Database {
	t.Helper()
	dir, server := serverDir(t), filepath.Join(bin, "mysqld")
	common := []string{
		"--no-defaults", "--datadir=" + dir + "/data", "--innodb-redo-log-capacity=8M", "--innodb-flush-method=nosync",
		"--innodb-doublewrite=OFF", "--skip-log-bin", "--performance-schema=OFF",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root") // No other user may be able to reach bin.
	}
	runToEnd(t, exec.Command(server, append(slices.Clone(common), "--initialize-insecure")...))
	return startMySQL(t, dir, bin, exec.Command(server, slices.Concat(common, []string{"--mysqlx=OFF"}, flags)...))
}

func startMySQL(t T, dir, bin string, server *exec.Cmd) *Database {
	t.Helper()
	addr := FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	server.Args = append(server.Args, "--bind-address="+host, "--port="+port, "--socket="+dir+"/socket")
	d := &Database{
		Addr: addr, URL: "mysql://root@" + addr + "/shop", t: t, bin: bin, stop: syscall.SIGKILL,
		client:     []string{"mysql", "--batch", "--skip-column-names", "--default-character-set=utf8mb4"},
		connection: []string{"--no-defaults", "--protocol=tcp", "--host=" + host, "--port=" + port, "--user=root"},
	}
	return d.start(server, "mysql", "CREATE DATABASE shop CHARACTER SET utf8mb4")
}

// Postgres starts Debian's PostgreSQL, with further flags for the server.
func Postgres(t T, flags ...string) *Database {
	t.Helper()
	dir, addr := serverDir(t), FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	runToEnd(t, unprivileged(dir, PostgresBin+"/initdb", "--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"))
	// Whoever a test creates with a password has to give it.
	if err := os.WriteFile(dir+"/data/pg_hba.conf", []byte("host all postgres samehost trust\nhost all all samehost scram-sha-256\n"), 0o600); err != nil {
		t.Fatalf("%v", err)
	}
	d := &Database{
		Addr: addr, URL: "postgres://postgres@" + addr + "/shop", t: t, bin: PostgresBin,
		client:     []string{"psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"},
		stop:       syscall.SIGQUIT, // Unlike SIGKILL, it ends the server's children and frees its shared memory.
		connection: []string{"--host=" + host, "--port=" + port, "--username=postgres"},
	}
	d.start(unprivileged(dir, PostgresBin+"/postgres", append([]string{"-D", "data", "-h", host, "-p", port, "-k", "", "-F"}, flags...)...),
		"postgres", "CREATE DATABASE shop")
	return d
}

func (d *Database) start(server *exec.Cmd, database, firstSQL string) *Database {
	d.t.Helper()
	log := new(Log)
	d.Process = Spawn(d.t, server, log)
	d.t.Cleanup(d.end)
	Eventually(d.t, server.Path, func() error {
		if !d.Running() {
			d.t.Fatalf("%s ended at its start:\n%s", server.Path, log)
		}
		_, err := d.run(firstSQL, d.client[0], slices.Concat(d.client[1:], []string{database}))
		return err
	})
	return d
}

func (d *Database) end() {
	d.Signal(d.stop)
	d.Wait()
}

// Restart ends the server without a clean shutdown, and starts it again, with further flags.
func (d *Database) Restart(flags ...string) {
	d.t.Helper()
	d.end()
	server := exec.Command(d.cmd.Path, slices.Concat(d.cmd.Args[1:], flags)...)
	server.Dir, server.Env, server.SysProcAttr = d.cmd.Dir, d.cmd.Env, d.cmd.SysProcAttr
	d.start(server, "shop", "SELECT 1")
}

// SQL runs statements in shop as the superuser, and returns their rows without a header.
func (d *Database) SQL(statements string) string {
	d.t.Helper()
	out, err := d.run(statements, d.client[0], slices.Concat(d.client[1:], []string{"shop"}))
	if err != nil {
		d.t.Fatalf("%v", err)
	}
	return strings.TrimSpace(out)
}

// Run connects one of the server's own programs, such as mysql, mysqldump, psql
// or pg_dump, as the superuser, and returns its standard output. The arguments
// name the database.
func (d *Database) Run(program string, args ...string) string {
	d.t.Helper()
	out, err := d.run("", program, args)
	if err != nil {
		d.t.Fatalf("%v", err)
	}
	return out
}

func (d *Database) run(input, program string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(d.bin, program), slices.Concat(d.connection, args)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"LANG=C.UTF-8"}, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", program, err, &stderr)
	}
	return string(out), nil
}

// nobody is the user that runs a server for root, whom PostgreSQL refuses.
const nobody = 65534

// serverDir is not under t.TempDir, which only the test's own user can enter.
func serverDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "incrd-sql-")
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func unprivileged(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func runToEnd(t T, cmd *exec.Cmd) {
	t.Helper()
	log := new(Log)
	if Spawn(t, cmd, log).Wait() != 0 {
		t.Fatalf("%s failed:\n%s", cmd.Path, log)
	}
}
