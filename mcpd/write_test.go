package mcpd_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestAWriteThatTimedOutMayStillApplyAfterItsRetryIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withRow(mcpdtest.Model{})
		server.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Times: 1, Status: 504})
		server.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Status: 403})
		_, err := inProcess(t, server).Update(t.Context(), server.Row("a").ID, mcpd.Write{Fields: mcpd.Fields{mcpd.FieldModel: "n"}})
		assert.Equal(t, mcpd.Forbidden, mcpd.KindOf(err))
		assert.True(t, mcpd.Details(err).MayHaveApplied)
	})
}

func TestAPrivateRowThatComesBackPublicIsAnError(t *testing.T) {
	server, private := mcpdtest.Unstarted(), mcpd.Write{Fields: mcpd.Fields{mcpd.FieldModel: "m", mcpd.FieldType: "openai"}, Private: true}
	row, err := inProcess(t, server).Create(t.Context(), "a", private)
	require.NoError(t, err)
	assert.True(t, row.Private())

	server.Inject(mcpdtest.Fault{Status: 201, Body: `{"id":"1","name":"b","model":"m","type":"openai","visibility":"public"}`})
	_, err = inProcess(t, server).Create(t.Context(), "b", private)
	assert.Equal(t, []mcpd.Field{mcpd.FieldVisibility}, mcpd.Details(err).Fields)
}
