package gate

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// withoutSecrets returns the plan as it may be stored. A step that lost a value
// to a mask is refused by [checkNoMask], so it can never be sent from the store.
func (r *review) withoutSecrets() (json.RawMessage, error) {
	p, err := r.Plan.Clone()
	if err != nil {
		return nil, err
	}
	for i, step := range p.Steps() {
		s := r.Steps[i]
		if step.Types() {
			step.Console, r.FreeForm = &plan.Console{Text: safety.Mask}, append(r.FreeForm, s.Console.Text)
		}
		if step.Request != nil {
			step.Request.Params = lo.PickByKeys(s.Decoded.StoredParams(), lo.Keys(step.Request.Params))
		} else if s.Private() {
			step.Command.Args, step.Command.Stdin, step.Command.Line = []string{safety.Mask}, nil, ""
		}
	}
	if r.Private || len(r.Secrets) > 0 {
		p.Report = nil // its arguments may repeat the call's
	}
	p.Args = maskArgs(p.Args, r.Secrets, r.FreeForm)
	encoded, err := json.Marshal(p)
	for _, credential := range r.cluster.Secrets {
		inJSON, _ := json.Marshal(credential) // a string always encodes
		encoded = []byte(safety.MaskCredentials(string(encoded), string(inJSON[1:len(inJSON)-1])))
	}
	return encoded, err
}

// maskArgs masks by value too, since a tool may have its own name for a secret or a command.
func maskArgs(args json.RawMessage, secrets, freeForm []string) json.RawMessage {
	var mask func(name string, value any) any
	mask = func(name string, value any) any {
		switch value := value.(type) {
		case string:
			addresses := slices.Contains([]string{"node", "vmid", "guest", "guests", "shell"}, name)
			isCommand := slices.Contains([]string{"command", "stdin", "input_data", "keys"}, name) ||
				slices.ContainsFunc(freeForm, func(whole string) bool { return value != "" && strings.Contains(whole, value) })
			if len(freeForm) > 0 && isCommand && !addresses {
				return safety.Mask
			}
			return safety.MaskText(value, secrets...)
		case []any:
			return lo.Map(value, func(item any, _ int) any { return mask(name, item) })
		case map[string]any:
			return lo.MapValues(value, func(member any, key string) any { return mask(key, member) })
		}
		return value
	}
	decoded, _ := text.Decode[any](safety.MaskJSON(args)) // the wrapper encoded them
	masked, _ := json.Marshal(mask("", decoded))
	return masked
}

// withoutFreeForm masks the commands and option strings in an object that was read.
func withoutFreeForm(object json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || !slices.ContainsFunc(lo.Keys(members), safety.IsFreeFormKey) {
		return object
	}
	for key := range members {
		if safety.IsFreeFormKey(key) {
			members[key] = json.RawMessage(strconv.Quote(safety.Mask))
		}
	}
	masked, _ := json.Marshal(members) // it was decoded from JSON
	return masked
}
