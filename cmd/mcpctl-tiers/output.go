package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
)

func resolveTable(r tiers.ResolveReport) [][]string {
	rows := [][]string{{"TIER", "ROW", "MODEL", "WHY"}}
	for _, t := range r.Tiers {
		rows = append(rows, []string{t.Tier, t.Name, t.Model, t.Reason})
		for _, skip := range t.Skipped {
			rows = append(rows, []string{t.Tier, skip.Name, "", "passed over: " + skip.Reason})
		}
	}
	return rows
}

func checkTable(r tiers.CheckReport) [][]string {
	rows := [][]string{{"CHECK", "ROW", "MODEL", "RESULT"}}
	for _, c := range r.Checks {
		result := "FAILED: " + c.Cause
		if c.OK {
			result = fmt.Sprintf("ok, answered in %d ms", c.LatencyMs)
		}
		if c.AnsweredBy != "" {
			result += " by " + c.AnsweredBy
		}
		if len(c.Can) > 0 {
			result += "; can do: " + strings.Join(c.Can, ", ")
		}
		what := strings.TrimSpace(c.Check + " " + c.Tier)
		if len(c.Projects) > 0 {
			what += fmt.Sprintf(" %.40q", c.Projects[0])
		}
		if len(c.Projects) > 1 {
			what += fmt.Sprintf(" and %d more", len(c.Projects)-1)
		}
		rows = append(rows, []string{what, c.Name, c.Model, result})
	}
	for _, note := range r.Notes {
		rows = append(rows, []string{"note: " + note})
	}
	return rows
}

// show prints a report as JSON, or as its table, whose first row is the heading.
func show[Report any](w io.Writer, report Report, table func(Report) [][]string, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range table(report) {
		for i, cell := range row {
			row[i] = cmp.Or(tiers.Printable(cell), "-")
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
