package model

import (
	"testing"
)

func TestMaintenanceMovesRunningGuestsAwayAndBack(t *testing.T) {
	c := New()
	for _, name := range []string{"pve1", "pve2", "pve3"} {
		c.Nodes = append(c.Nodes, &Node{Name: name, Online: true, Votes: 1})
	}
	for id, state := range map[int]string{100: "started", 101: "started", 102: "stopped"} {
		g := c.NewGuest(VM, id, "pve1")
		g.Running = state == "started"
		c.HA[id] = &HAResource{Guest: g, Config: Config{"state": state}}
	}
	for i, want := range []string{"pve2 pve3 pve1", "pve1 pve1 pve1"} {
		if err := c.SetMaintenance("pve1", i == 0); err != nil {
			t.Fatal(err)
		}
		c.FinishTasks()
		if got := c.Guests[100].Node + " " + c.Guests[101].Node + " " + c.Guests[102].Node; got != want {
			t.Errorf("step %d: guests are on %s, want %s", i, got, want)
		}
	}
}
