package tool

import (
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/gate"
)

const (
	questionKey = "approval"
	answerField = "approve"
)

// approvalForm has a required field, because some clients accept an empty form
// by themselves, and its default is no, because others open on yes.
var approvalForm = json.RawMessage(`{"type":"object","properties":{"` + answerField +
	`":{"type":"boolean","default":false,"title":"Yes, apply this plan"}},"required":["` + answerField + `"]}`)

// canAsk reports whether the client can show a form. Declaring neither kind of
// elicitation means forms, as it did before there were two kinds.
func canAsk(req *sdk.CallToolRequest) bool {
	can := req.ClientCapabilities()
	return can != nil && can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)
}

// ask ends this round of the call. A 2026 client repeats the call with the
// answer; for an older one the SDK asks and calls the handler again.
func ask(question *gate.Question) *sdk.CallToolResult {
	return &sdk.CallToolResult{
		InputRequests: sdk.InputRequestMap{questionKey: &sdk.ElicitParams{Message: question.Text, RequestedSchema: approvalForm}},
		RequestState:  question.State,
	}
}

func answerOf(req *sdk.CallToolRequest) gate.Answer {
	switch answer, _ := req.Params.InputResponses[questionKey].(*sdk.ElicitResult); {
	case answer == nil || answer.Action == "cancel" || answer.Action == "accept" && answer.Content[answerField] == nil:
		return gate.Unanswered
	case answer.Action == "accept" && answer.Content[answerField] == true:
		return gate.Yes
	}
	return gate.No
}
