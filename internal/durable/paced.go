package durable

import "io"

// paceBytes takes a disk a few milliseconds to write.
const paceBytes = 4 << 20

// Paced returns a writer for a large file, which calls sync after every few MiB. One
// sync at the end would fill the disk's queue with the whole file, and any other
// sync on that disk would wait behind it.
func Paced(file io.Writer, sync func() error) io.Writer { return &pacedWriter{file: file, sync: sync} }

type pacedWriter struct {
	file          io.Writer
	sync          func() error
	unsyncedBytes int
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.unsyncedBytes += n; err != nil || w.unsyncedBytes < paceBytes {
		return n, err
	}
	w.unsyncedBytes = 0
	return n, w.sync()
}
