package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// report is all that a run has found.
type report struct {
	findings   map[string]finding
	leftBehind []string
	requests   int
}

// render returns the table with its summary, and the exit status.
func (r report) render() (string, int) {
	var text strings.Builder
	table, count := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), map[result]int{}
	_, _ = fmt.Fprintln(table, "POINT\tPRODUCT DEPENDS\tRESULT\tTHIS MCPD")
	for _, p := range points {
		f := r.findings[p.id]
		count[f.result]++
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.claim, p.depends, f.result, f.text)
	}
	_ = table.Flush() // a Builder does not fail
	fmt.Fprintf(&text, "\n%d ok, %d differ, %d fail, %d unclear, %d not tried. Requests: %d.\n",
		count[ok], count[differs], count[fails], count[unclear], count[notTried], r.requests)

	verdict, status := "PASSED: the product works with this mcpd on every point that was tried.", passed
	switch {
	case count[fails] > 0:
		verdict, status = "FAILED: the product would misbehave on this mcpd. docs/mcpd.md says how, for each point that fails.", failed
	case count[unclear] > 0:
		verdict, status = "INCOMPLETE: fix what the first unclear point names, and run this again.", incomplete
	case len(r.leftBehind) > 0:
		verdict, status = "INCOMPLETE: no point fails, but the cleanup did not finish.", incomplete
	}
	if len(r.leftBehind) > 0 {
		fmt.Fprintf(&text, "These trial rows may be left behind. Delete them in mcpd:\n  %s\n", strings.Join(r.leftBehind, "\n  "))
	} else {
		text.WriteString("This run left no trial row behind.\n")
	}
	return text.String() + verdict + "\n", status
}
