package swap

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// A trial row's name is zz-trial-KNOWN-NAME-RANDOM. It is the only record that a killed run leaves.
//
//   - KNOWN is the tag of the row's name before any rename, which both the old program and the new one know.
//   - NAME is the tag of the name that the row will have.
//   - RANDOM starts with "n" if the run was to make a new row of that name, and else with "u".

// tag stands for a name without showing it, since it may be secret.
func tag(name string) string {
	sum := sha256.Sum256([]byte(name))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:5])[:6])
}

func (s Step) newTrialName() string {
	mark := "u"
	if s.Before == nil {
		mark = "n"
	}
	return fmt.Sprintf("%s%s-%s-%s%s", mcpd.TrialPrefix, tag(cmp.Or(s.Replaces, s.Name)), tag(s.Name), mark, strings.ToLower(rand.Text()[:6]))
}

type trialName struct {
	known, name string
	newRow      bool
}

func parseTrialName(name string) (trialName, bool) {
	rest, ok := strings.CutPrefix(name, mcpd.TrialPrefix)
	if !ok {
		return trialName{}, false
	}
	parts := strings.Split(rest, "-")
	if len(parts) != 3 || len(rest) != len("known_-name__-nrandom") {
		return trialName{}, false
	}
	return trialName{parts[0], parts[1], strings.HasPrefix(parts[2], "n")}, true
}

// trialFields is a copy of all that the row will hold, but in no pool, so that no agent's call goes to it.
func (s Step) trialFields(label string, tier mcpd.Tier) mcpd.Fields {
	fields := s.Target()
	fields[mcpd.FieldTier], fields[mcpd.FieldPoolName] = tier, nil
	fields[mcpd.FieldDescription] = "A trial copy of " + label + ", made by pulumi up to prove a change. It can be deleted."
	return fields
}

// oldTrials returns the trial rows that stand for any row of the goal.
func oldTrials(goal Goal, live Live) (found []*mcpd.Row) {
	tags := map[string]bool{}
	for name := range goal.Owned {
		tags[tag(name)] = true
	}
	for _, want := range goal.Rows {
		tags[tag(want.Name)] = true
	}
	for _, row := range live.Trials {
		if t, _ := parseTrialName(row.Name); tags[t.known] || tags[t.name] {
			found = append(found, row)
		}
	}
	return found
}

// madeByKilledRun returns the ids, by name, of the rows that an old trial row announces and that hold just what it proved.
func madeByKilledRun(trials []*mcpd.Row, live Live) map[string]string {
	announced, made := map[string][]*mcpd.Row{}, map[string]string{}
	for _, trial := range trials {
		if t, _ := parseTrialName(trial.Name); t.newRow {
			announced[t.name] = append(announced[t.name], trial)
		}
	}
	if len(announced) == 0 {
		return nil
	}
	for name, row := range live.Rows {
		for _, trial := range announced[tag(name)] {
			if !row.Virtual() && len(row.Differs(provedPart(trial.Fields()))) == 0 {
				made[name] = row.ID
			}
		}
	}
	return made
}
