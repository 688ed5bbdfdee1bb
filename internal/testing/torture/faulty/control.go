package faulty

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const (
	addrVariable     = "FAULTY_CONTROL"
	settingsVariable = "FAULTY_SETTINGS"
	controlTimeout   = 20 * time.Second
	maxRequestBytes  = 64 << 10
)

// Environ returns the variables that start a process with some settings, and
// with its control port at addr.
func Environ(addr string, s Settings) []string {
	text, _ := json.Marshal(s) // strings and numbers always encode
	return []string{addrVariable + "=" + addr, settingsVariable + "=" + string(text)}
}

// FromEnviron makes the world that Environ described, and serves its control
// port for as long as the process lives.
func FromEnviron() (*World, error) {
	var s Settings
	if err := json.Unmarshal([]byte(os.Getenv(settingsVariable)), &s); err != nil {
		return nil, fmt.Errorf("%s: %w; this program is for the fault suite to start", settingsVariable, err)
	}
	addr, err := net.ResolveTCPAddr("tcp", os.Getenv(addrVariable))
	if err != nil || !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("%s must be a loopback address", addrVariable)
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, err
	}
	w := New(s)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			w.obey(conn)
		}
	}()
	return w, nil
}

func (w *World) obey(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	var s *Settings
	if json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&s) != nil {
		return
	}
	if s != nil {
		w.Set(*s)
	}
	_ = json.NewEncoder(conn).Encode(w.Counts()) // the caller reports a missing answer
}

// Control puts settings in force, unless they are nil, at the process with a
// control port, and returns its counts.
func Control(addr string, s *Settings) (counts Counts, err error) {
	conn, err := net.DialTimeout("tcp", addr, controlTimeout)
	if err != nil {
		return counts, err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	if err = json.NewEncoder(conn).Encode(s); err == nil {
		err = json.NewDecoder(conn).Decode(&counts)
	}
	return counts, err
}
