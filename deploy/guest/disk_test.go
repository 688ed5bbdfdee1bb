//go:build deploy && linux

package guest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
)

const sectorBytes = 512

// A volatileDisk is a drive with a write cache, which QEMU reaches by the NBD protocol. A disk image would not do:
// the host keeps every write that a killed QEMU has made, in order, whether or not the guest flushed it.
//
// One call of serve at a time owns all fields but budget.
type volatileDisk struct {
	// visible is what reads return, and durable is what a power cut leaves for certain.
	visible, durable []byte
	// cached are the sectors written since the last flush, in order.
	cached []sector
	// budget counts down the sectors written. Once it is spent, the power fails during the next flush.
	budget atomic.Int64
}

type sector struct {
	offset uint64
	data   []byte
}

func newVolatileDisk(image []byte) *volatileDisk {
	return &volatileDisk{visible: image, durable: slices.Clone(image)}
}

// The messages of NBD's oldstyle handshake and of its transmission phase.
type (
	nbdGreeting struct {
		Magic, Style, Size uint64
		Flags              uint32
		_                  [124]byte
	}
	nbdRequest struct {
		Magic          uint32
		Flags, Command uint16
		Cookie, Offset uint64
		Length         uint32
	}
	nbdReply struct {
		Magic, Error uint32
		Cookie       uint64
	}
)

const (
	nbdMagic, nbdOldstyle, nbdReplyMagic  = 0x4e42444d41474943, 0x420281861253, 0x67446698
	nbdHasFlags, nbdCanFlush              = 1, 4
	nbdRead, nbdWrite, nbdLeave, nbdFlush = 0, 1, 2, 3
)

// serve answers one boot's requests. It returns nil when the power fails, and leaves that flush unanswered.
func (d *volatileDisk) serve(conn net.Conn) error {
	in := bufio.NewReader(conn)
	err := binary.Write(conn, binary.BigEndian, nbdGreeting{Magic: nbdMagic, Style: nbdOldstyle, Size: uint64(len(d.visible)), Flags: nbdHasFlags | nbdCanFlush})
	for err == nil {
		var r nbdRequest
		if err := binary.Read(in, binary.BigEndian, &r); err != nil {
			return err
		}
		var read []byte
		switch r.Command {
		case nbdRead:
			read = d.visible[r.Offset:][:r.Length]
		case nbdWrite:
			data := make([]byte, r.Length)
			_, err = io.ReadFull(in, data)
			d.write(r.Offset, data)
		case nbdFlush:
			if d.budget.Load() <= 0 {
				return nil
			}
			d.flush()
		case nbdLeave:
			return errors.New("QEMU has exited")
		default:
			return fmt.Errorf("unexpected NBD command %d", r.Command)
		}
		reply, _ := binary.Append(nil, binary.BigEndian, nbdReply{Magic: nbdReplyMagic, Cookie: r.Cookie}) // its size is fixed
		_, sendErr := conn.Write(append(reply, read...))
		err = errors.Join(err, sendErr)
	}
	return err
}

func (d *volatileDisk) write(offset uint64, data []byte) {
	copy(d.visible[offset:], data)
	for part := range slices.Chunk(data, sectorBytes) {
		d.cached = append(d.cached, sector{offset, part})
		d.budget.Add(-1)
		offset += sectorBytes
	}
}

func (d *volatileDisk) flush() {
	for _, s := range d.cached {
		copy(d.durable[s.offset:], s.data)
	}
	d.cached = nil
}

// losePower drops each cached sector with the same chance, which tears and reorders the writes. A sector is never torn.
func (d *volatileDisk) losePower(random *rand.Rand) (lost, cached int) {
	chance := []float64{0, 0.05, 0.5, 1}[random.IntN(4)]
	all := slices.Clone(d.cached)
	d.cached = slices.DeleteFunc(d.cached, func(sector) bool { return random.Float64() < chance })
	lost = len(all) - len(d.cached)
	d.flush()
	for _, s := range all {
		copy(d.visible[s.offset:], d.durable[s.offset:][:len(s.data)])
	}
	return lost, len(all)
}
