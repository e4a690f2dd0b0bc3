// Package logsink gives a log that never holds up its caller, however full or closed its output is.
package logsink

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	queued       = 1024                   // lines
	flushTimeout = 200 * time.Millisecond // so that an exit never waits for a reader
)

type sink struct {
	lines   chan []byte // nil asks the writer to stop
	dropped atomic.Int64
}

// New returns a logger of JSON lines. A line that cannot be queued or written is dropped, and the count is logged
// once lines get through again. Call flush before the program ends.
func New(w io.Writer) (log *slog.Logger, flush func()) {
	s, done := &sink{lines: make(chan []byte, queued)}, make(chan struct{})
	go func() {
		defer close(done)
		s.drain(w)
	}()
	return slog.New(slog.NewJSONHandler(s, nil)), func() {
		giveUp := time.After(flushTimeout)
		select {
		case s.lines <- nil:
		case <-giveUp:
			return
		}
		select {
		case <-done:
		case <-giveUp:
		}
	}
}

func (s *sink) Write(line []byte) (int, error) {
	select {
	case s.lines <- bytes.Clone(line):
	default:
		s.dropped.Add(1)
	}
	return len(line), nil
}

func (s *sink) drain(w io.Writer) {
	for line := <-s.lines; line != nil; line = <-s.lines {
		if _, err := w.Write(line); err != nil {
			s.dropped.Add(1)
		} else if count := s.dropped.Swap(0); count > 0 {
			var notice bytes.Buffer
			slog.New(slog.NewJSONHandler(&notice, nil)).Warn("log lines were dropped, because stderr was full or closed", "dropped", count)
			if _, err := notice.WriteTo(w); err != nil {
				s.dropped.Add(count)
			}
		}
	}
}
