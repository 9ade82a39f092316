package accessapi

import (
	"fmt"
	"maps"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// listFactors leaves out the users without any. Who may not audit users sees only their own.
func (a api) listFactors(r *wire.Request) (any, error) {
	type entry struct {
		ID      string `json:"id"`
		Type    string `json:"type"`
		Created int64  `json:"created"`
	}
	type row struct {
		User    string  `json:"userid"`
		Entries []entry `json:"entries"`
	}
	rows := []row{}
	for _, id := range slices.Sorted(maps.Keys(a.db.Users)) {
		own := row{User: id}
		for i, kind := range a.db.Users[id].Factors {
			own.Entries = append(own.Entries, entry{fmt.Sprint(kind, "-", i), kind, a.cluster.Now().Unix()})
		}
		if own.Entries != nil && (id == r.Caller.ID || r.Caller.CanAny("/access/groups", "User.Modify", "Sys.Audit")) {
			rows = append(rows, own)
		}
	}
	return rows, nil
}

// addFactor checks no code.
func (a api) addFactor(r *wire.Request) (any, error) {
	user := a.db.Users[r.String("userid")]
	if user == nil {
		return nil, fmt.Errorf("no such user ('%s')", r.String("userid"))
	}
	user.Factors = append(user.Factors, r.String("type"))
	return map[string]string{"id": fmt.Sprint(r.String("type"), "-", len(user.Factors)-1)}, nil
}
