// Package advice says what to do about a failed request. The provider, check, watch and the MCP tools all ask here.
package advice

import (
	"net/http"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Ways are the settings that the reader has at hand, each as a clause such as "raise verifyTimeout".
type Ways struct {
	// SetModel is empty when the request was to no row.
	SetModel   string
	WaitLonger string
	// Permit says how to get past a permission that the token lacks.
	Permit string
}

// For returns what to do about err, as a clause that starts in lower case.
func For(err error, ways Ways) string {
	switch e := mcpd.Details(err); e.Kind {
	case mcpd.Unreachable:
		return "check that mcpd is up, and that this is its base address"
	case mcpd.RateLimited:
		return "mcpd is up but limits the rate of requests: wait a minute"
	case mcpd.TokenRefused:
		const logIn = "log in again with the mcpctl CLI, or set a valid token in MCPD_TOKEN"
		if ways.SetModel != "" { // a row was called, and vLLM's refusal of a key has the same shape as mcpd's of a token
			return "if the token can still list the rows, the backend refused the row's key: check apiKeyRef and its Secret. If not, " + logIn
		}
		return logIn
	case mcpd.Forbidden:
		return ways.Permit
	case mcpd.NotFound:
		return "the row is gone or hidden from the token, or its url is not the backend's base address"
	case mcpd.BadReply:
		return "check that the address is mcpd's own and not a login page's, and that the row's url is a backend's"
	case mcpd.Starting:
		return "the backend is stopped or still loading, or the row's url is wrong: start it, or " + ways.WaitLonger
	case mcpd.Unavailable:
		return "the server is overloaded, or a proxy cannot reach it: try again, or " + ways.WaitLonger
	case mcpd.SlotTaken:
		return "the server holds one model at a time, and other callers keep it on another: give it more slots, or " + ways.WaitLonger
	case mcpd.NoAnswer:
		return "check the backend or, if the model is only slow, " + ways.WaitLonger
	case mcpd.UnknownModel:
		return ways.SetModel
	case mcpd.BadKey:
		const key = "the row's key is at fault: check apiKeyRef and its Secret, and that the key may use this model"
		if e.Status == http.StatusForbidden { // whether mcpd or the backend refused cannot be told for sure
			return key + ". If it was mcpd that refused, " + ways.Permit
		}
		return key
	case mcpd.NoCredit:
		return "add credit or raise the budget for the row's key; waiting will not help"
	case mcpd.CannotInfer:
		return "give the tier a row of another type"
	}
	return "go by the server's message, and look at its log"
}
