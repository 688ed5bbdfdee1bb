package ledger

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// sortBytes is how much a sorter keeps in memory.
const sortBytes = 32 << 20

// A sorter sorts any number of records. Whenever it holds limit bytes, it moves them to a temporary file as one run.
type sorter struct {
	limit   int
	records []string
	bytes   int
	file    *os.File
	// ends has the offset at which each run ends.
	ends []int64
}

func (s *sorter) add(record []byte) error {
	const headerBytes = 32
	s.records, s.bytes = append(s.records, string(record)), s.bytes+len(record)+headerBytes
	if s.bytes < s.limit {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("sorting the IDs: %w; set TMPDIR to a folder with room", err)
	}
	return nil
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "incrd-ledger-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; where that fails, close removes the file
	}
	slices.Sort(s.records)
	w := bufio.NewWriter(s.file)
	for _, record := range s.records {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(record)))) // Flush reports any error
		_, _ = w.WriteString(record)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends, s.records, s.bytes = append(s.ends, end), nil, 0
	return err
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// A cursor is the first unvisited record of a run. next returns io.EOF after the last.
type cursor struct {
	record string
	next   func() (string, error)
}

// each visits the records in order. It can be called again.
func (s *sorter) each(visit func(record string) error) error {
	var cursors []cursor // in the order of their records
	advance := func(next func() (string, error)) error {
		record, err := next()
		if err == nil {
			at, _ := slices.BinarySearchFunc(cursors, record, func(c cursor, record string) int { return strings.Compare(c.record, record) })
			cursors = slices.Insert(cursors, at, cursor{record, next})
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	for _, next := range s.runs() {
		if err := advance(next); err != nil {
			return err
		}
	}
	for len(cursors) > 0 {
		first := cursors[0]
		cursors = slices.Delete(cursors, 0, 1)
		if err := visit(first.record); err != nil {
			return err
		}
		if err := advance(first.next); err != nil {
			return err
		}
	}
	return nil
}

// runs returns a reader for the records in memory, and one for each run in the file.
func (s *sorter) runs() []func() (string, error) {
	slices.Sort(s.records)
	rest := s.records
	runs := []func() (string, error){func() (record string, err error) {
		if len(rest) == 0 {
			return "", io.EOF
		}
		record, rest = rest[0], rest[1:]
		return record, nil
	}}
	var start int64
	for _, end := range s.ends {
		in := bufio.NewReader(io.NewSectionReader(s.file, start, end-start))
		runs, start = append(runs, func() (string, error) {
			size, err := binary.ReadUvarint(in)
			if err != nil {
				return "", err
			}
			record := make([]byte, size)
			_, err = io.ReadFull(in, record)
			return string(record), err
		}), end
	}
	return runs
}
