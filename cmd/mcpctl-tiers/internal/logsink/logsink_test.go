package logsink_test

import (
	"encoding/json"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/logsink"
)

func TestEveryLineIsWrittenOrCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		log, flush := logsink.New(w)
		start := time.Now()
		for range 5000 {
			log.Info("a line")
		}
		assert.Zero(t, time.Since(start), "nobody reads yet")
		go func() { flush(); _ = w.Close() }()

		written, dropped := 0, 0
		for lines := json.NewDecoder(r); lines.More(); {
			var line struct{ Dropped int }
			if assert.NoError(t, lines.Decode(&line)); line.Dropped == 0 {
				written++
			}
			dropped += line.Dropped
		}
		assert.Positive(t, dropped)
		assert.Equal(t, 5000, written+dropped)
	})
}
