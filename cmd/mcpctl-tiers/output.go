package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"
)

// table is a report that can be shown as rows of cells, the first being the heading.
type table interface{ table() [][]string }

func (r resolveReport) table() [][]string {
	rows := [][]string{{"TIER", "ROW", "MODEL", "WHY"}}
	for _, t := range r.Tiers {
		rows = append(rows, []string{t.Tier, t.Name, t.Model, t.Reason})
		for _, skip := range t.Skipped {
			rows = append(rows, []string{t.Tier, skip.Name, "", "passed over: " + skip.Reason})
		}
	}
	return rows
}

func (r checkReport) table() [][]string {
	rows := [][]string{{"CHECK", "ROW", "MODEL", "RESULT"}}
	for _, c := range r.Checks {
		result := "FAILED"
		if c.OK {
			result = fmt.Sprintf("ok, answered in %d ms", c.LatencyMs)
		}
		rows = append(rows, []string{c.Check, c.Name, c.Model, result})
	}
	return rows
}

func show(w io.Writer, report table, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range report.table() {
		for i, cell := range row {
			if cell == "" {
				row[i] = "-"
			} else if strings.ContainsFunc(cell, unicode.IsControl) { // a row's name must not drive the terminal
				row[i] = fmt.Sprintf("%q", cell)
			}
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t")) // into memory
	}
	_ = columns.Flush()
	_, err := io.WriteString(w, text.String())
	return err
}

// progress counts the seconds on one line while w is a terminal, until stop is called.
func progress(w io.Writer, what string) (stop func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		const clearLine = "\r\x1b[K"
		for seconds, ticks := 1, time.Tick(time.Second); ; seconds++ {
			select {
			case <-ticks:
				_, _ = fmt.Fprintf(w, "%s%s (%ds)", clearLine, what, seconds)
			case <-done:
				_, _ = io.WriteString(w, clearLine)
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}
