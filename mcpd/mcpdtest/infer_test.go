package mcpdtest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestARefusedStreamFollowsTheReading(t *testing.T) {
	for name, c := range map[string]struct {
		reading     mcpdtest.Reading
		row, stream string
		status      int
		body        string
	}{
		"it keeps its status":         {mcpdtest.Likely(), "unserved", "true", 400, `^\{"error":.*Invalid model name`},
		"it is the only event":        {mcpdtest.Other(), "unserved", "true", 200, `^event: error\ndata: \{"error":.*Invalid model name.*\}\n\n$`},
		"a whole reply is unaffected": {mcpdtest.Other(), "unserved", "false", 400, `^\{"error":.*Invalid model name`},
		"so is mcpd's own refusal":    {mcpdtest.Other(), "missing", "true", 404, `^\{"error":"Llm not found`},
		"and a stream that works":     {mcpdtest.Other(), "served", "true", 200, `(?s)^data: \{.*data: \[DONE\]\n\n$`},
	} {
		s := mcpdtest.Unstarted()
		s.SetReading(c.reading)
		s.Gateway.Serve("m")
		s.Put(mcpdtest.Row{Name: "served", Model: "m"})
		s.Put(mcpdtest.Row{Name: "unserved", Model: "other"})
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/v1/llms/"+c.row+"/infer",
			strings.NewReader(`{"messages":[{"role":"user","content":"hi"}],"stream":`+c.stream+`}`))
		request.Header = http.Header{"Authorization": {"Bearer " + s.Token}, "Content-Type": {"application/json"}}
		reply := httptest.NewRecorder()
		s.ServeHTTP(reply, request)
		assert.Equal(t, c.status, reply.Code, name)
		assert.Regexp(t, c.body, reply.Body.String(), name)
		assert.Equal(t, c.status == http.StatusOK, reply.Header().Get("Content-Type") == "text/event-stream", name)
	}
}
