package swap

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// A trial row's name is zz-trial-RESOURCE-ROW-RANDOM. It is the only record that a killed run leaves.
//
//   - RESOURCE is the tag of the resource's URN.
//   - ROW is the tag of the row's name. For a row that is yet to be made, it also covers the fields that the trial row
//     does not copy, so that the next run can tell that row from one that someone else has made.
//   - RANDOM starts with "n" for such a row, and else with "u".
//
// Its description ends with the tag of the folder that Pulumi ran in, and the time by which its run must have ended.

// tag stands for a name without showing it, since it may be secret.
func tag(name string) string {
	sum := sha256.Sum256([]byte(name))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5])[:6])
}

func newRowTag(name string, fields mcpd.Fields) string {
	for _, f := range Fields {
		if !f.NeedsTrial {
			name += fmt.Sprintf("\n%v", clean.Plain(f.Name, fields[f.Name]))
		}
	}
	return tag(name)
}

func (s Step) trialName(goal Goal) string {
	row, mark := tag(s.Name), "u"
	if s.Before == nil {
		row, mark = newRowTag(s.Name, s.Write), "n"
	}
	return fmt.Sprintf("%s%s-%s-%s%s", mcpd.TrialPrefix, tag(goal.By.URN), row, mark, tag(goal.RunID+s.Name))
}

type trialName struct {
	resource, row string
	newRow        bool
}

func parseTrialName(name string) (trialName, bool) {
	rest, ok := strings.CutPrefix(name, mcpd.TrialPrefix)
	if !ok {
		return trialName{}, false
	}
	parts := strings.Split(rest, "-")
	if len(parts) != 3 || len(rest) != len("resour-row___-nrandom") {
		return trialName{}, false
	}
	return trialName{parts[0], parts[1], strings.HasPrefix(parts[2], "n")}, true
}

const (
	folderMark = "Folder tag: "
	endMark    = ". It can be deleted after "
)

// trialFields is a copy of all that the row will hold, but in no pool, so that no agent's call goes to it.
func (s Step) trialFields(goal Goal, tier mcpd.Tier, start time.Time) mcpd.Fields {
	// Each of a run's waits takes verifyTimeout at most, and there are fewer than six.
	end := start.Add(6*goal.VerifyTimeout + 15*time.Minute)
	fields := s.Target()
	fields[mcpd.FieldTier], fields[mcpd.FieldPoolName] = tier, nil
	fields[mcpd.FieldDescription] = "A trial copy of " + s.Label + ", made by pulumi up to prove a change. " +
		folderMark + tag(goal.Folder) + endMark + end.UTC().Format(time.RFC3339)
	return fields
}

// oldTrials returns the trial rows to delete. Pulumi's lock on the stack rules out another run of this very resource.
// A trial of one of its rows by any other resource, such as a second stack's, is kept until that run must have ended.
func oldTrials(goal Goal, live Live) (found []*mcpd.Row) {
	rowTags := map[string]bool{}
	for name := range goal.Owned {
		rowTags[tag(name)] = true
	}
	for _, want := range goal.Rows {
		rowTags[tag(want.Name)] = true
	}
	for _, row := range live.Trials {
		t, _ := parseTrialName(row.Name)
		_, marks, _ := strings.Cut(row.Description, folderMark)
		folder, endText, _ := strings.Cut(marks, endMark)
		end, err := time.Parse(time.RFC3339, endText)
		sameURN, ended := t.resource == tag(goal.By.URN), err == nil && live.At.After(end)
		if sameURN && (folder == "" || folder == tag(goal.Folder)) || (sameURN || rowTags[t.row]) && ended {
			found = append(found, row)
		}
	}
	return found
}

// madeByKilledRun returns the ids, by name, of the rows that an old trial row announces and that hold just what it proved.
func madeByKilledRun(urn string, live Live) map[string]string {
	announced, made := map[string][]*mcpd.Row{}, map[string]string{}
	for _, trial := range live.Trials {
		if t, _ := parseTrialName(trial.Name); t.newRow && t.resource == tag(urn) {
			announced[t.row] = append(announced[t.row], trial)
		}
	}
	if len(announced) == 0 {
		return nil
	}
	for name, row := range live.Rows {
		for _, trial := range announced[newRowTag(name, row.Fields())] {
			if !row.Virtual() && len(row.Differs(provedPart(trial.Fields()))) == 0 {
				made[name] = row.ID
			}
		}
	}
	return made
}
