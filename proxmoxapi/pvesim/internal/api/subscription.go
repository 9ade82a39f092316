package api

import (
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/model"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/wire"
)

// No shop is asked: every well-formed key counts as active for a year.
func (s *server) routeSubscription() {
	s.handleNode("GET /subscription", readSubscription)
	s.handleNode("PUT /subscription", func(r *wire.Request, n *model.Node) (any, error) {
		n.Subscription = model.Subscription{Key: strings.TrimSpace(r.String("key")), Registered: s.Clock.Now(), Checked: s.Clock.Now()}
		return nil, nil
	})
	s.handleNode("POST /subscription", func(r *wire.Request, n *model.Node) (any, error) {
		if r.Bool("force") {
			n.Subscription.Checked = s.Clock.Now()
		}
		return nil, nil
	})
	s.handleNode("DELETE /subscription", func(_ *wire.Request, n *model.Node) (any, error) {
		n.Subscription = model.Subscription{}
		return nil, nil
	})
}

// supportLevel returns the letter that a key such as pve2c-0123456789 has before its dash.
func supportLevel(n *model.Node) string {
	product, _, _ := strings.Cut(n.Subscription.Key, "-")
	return product[max(len(product)-1, 0):]
}

var supportLevels = map[string]string{"c": "Community", "b": "Basic", "s": "Standard", "p": "Premium"}

func readSubscription(r *wire.Request, n *model.Node) (any, error) {
	info := struct {
		Status      string `json:"status"`
		URL         string `json:"url"`
		Message     string `json:"message,omitempty"`
		ServerID    string `json:"serverid,omitempty"`
		Key         string `json:"key,omitempty"`
		Level       string `json:"level,omitempty"`
		ProductName string `json:"productname,omitempty"`
		Registered  string `json:"regdate,omitempty"`
		Due         string `json:"nextduedate,omitempty"`
		Checked     int64  `json:"checktime,omitempty"`
		Sockets     int    `json:"sockets,omitempty"`
	}{Status: "active", URL: "https://www.proxmox.com/en/proxmox-virtual-environment/pricing"}
	sub := n.Subscription
	if sub.Key == "" {
		info.Status, info.Message = "notfound", "There is no subscription key"
	}
	if !r.Caller.Can("/nodes/"+n.Name, "Sys.Audit") {
		return info, nil
	}
	if info.ServerID = strings.ToUpper(model.Digest(n.Name)[:32]); sub.Key != "" {
		info.Key, info.Level, info.Sockets, info.Checked = sub.Key, supportLevel(n), 1, sub.Checked.Unix()
		info.ProductName = "Proxmox VE " + supportLevels[info.Level] + " Subscription"
		info.Registered, info.Due = sub.Registered.Format(time.DateTime), sub.Registered.AddDate(1, 0, 0).Format(time.DateOnly)
	}
	return info, nil
}
