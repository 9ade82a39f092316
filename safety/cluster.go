package safety

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// cluster puts the rules' questions to [Facts]. It lives for one judgement.
type cluster struct {
	ctx   context.Context
	facts Facts

	listed    []Guest
	poolsSeen map[string]bool
}

var errNoFacts = errors.New("the cluster's state is not available")

func (c *cluster) guests() (guests []Guest, err error) {
	if c.facts == nil {
		return nil, errNoFacts
	}
	if c.listed == nil {
		if guests, err = c.facts.Guests(c.ctx); err != nil {
			return nil, err
		}
		c.listed = guests
	}
	return c.listed, nil
}

func (c *cluster) guest(vmid int64) (guest Guest, listed bool, err error) {
	if finder, ok := c.facts.(GuestFinder); ok {
		return finder.Guest(c.ctx, vmid)
	}
	guests, err := c.guests()
	if i := slices.IndexFunc(guests, func(g Guest) bool { return g.VMID == vmid }); i >= 0 {
		return guests[i], true, nil
	}
	return Guest{VMID: vmid}, false, err
}

// read leaves the result as it is where the object is absent.
func (c *cluster) read(result any, path string, params url.Values) error {
	if c.facts == nil {
		return errNoFacts
	}
	data, err := c.facts.Get(c.ctx, path, params)
	if err != nil || len(data) == 0 {
		return err
	}
	return json.Unmarshal(data, result)
}

// object returns nil for one that is absent.
func (c *cluster) object(path string, params url.Values) (object settings, err error) {
	err = c.read(&object, path, params)
	return object, err
}

func (c *cluster) objects(path string, params url.Values) (objects []settings, err error) {
	err = c.read(&objects, path, params)
	return objects, err
}

// pathOf escapes each part and joins them.
func pathOf(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

func (c *cluster) config(node, kind string, vmid int64, params url.Values) (settings, error) {
	return c.object(pathOf("nodes", node, kind, strconv.FormatInt(vmid, 10), "config"), params)
}

// configOf reads the config of a guest whose kind is not known.
func (c *cluster) configOf(g Guest) (settings, error) {
	if g.Node == "" {
		return nil, errors.New("its node is not known")
	}
	config, vmErr := c.config(g.Node, "qemu", g.VMID, nil)
	if config != nil {
		return config, nil
	}
	config, containerErr := c.config(g.Node, "lxc", g.VMID, nil)
	if config != nil {
		return config, nil
	}
	return nil, errors.Join(errors.New("its config cannot be read"), vmErr, containerErr)
}

// isFree tells a VMID that nobody has from that of a guest which the
// credentials cannot list. Proxmox answers this for any login.
func (c *cluster) isFree(vmid int64) bool {
	var free json.Number
	err := c.read(&free, "/cluster/nextid", url.Values{"vmid": {strconv.FormatInt(vmid, 10)}})
	return err == nil && parseVMID(free.String()) == vmid
}

func (c *cluster) listsEveryGuest() bool {
	var privileges map[string]settings
	err := c.read(&privileges, "/access/permissions", url.Values{"path": {"/vms"}})
	return err == nil && isTrue(privileges["/vms"].text("VM.Audit")) // 1 means that it propagates
}

// seesPools reports whether the credentials have Pool.Audit on every pool that a term can name.
func (c *cluster) seesPools(t Term) bool {
	if seen, known := c.poolsSeen[t.Value]; known {
		return seen
	}
	top := "/pool/" + t.Value
	if strings.ContainsAny(t.Value, "*?[") {
		top = "/pool"
	}
	// The full list leaves out a path on which nothing is held, so the top is asked for by itself.
	var privileges map[string]settings
	seen := c.read(&privileges, "/access/permissions", nil) == nil && c.read(&privileges, "/access/permissions", url.Values{"path": {top}}) == nil &&
		isTrue(privileges[top].text("Pool.Audit")) // 1 means that it propagates
	for path, held := range privileges {
		if pool, ok := strings.CutPrefix(path, "/pool/"); ok && t.Match(Guest{Pool: pool}) == Yes && !isTrue(held.text("Pool.Audit")) {
			seen = false
		}
	}
	c.poolsSeen[t.Value] = seen
	return seen
}

func (c *cluster) nodes() ([]string, error) {
	nodes, err := c.objects("/nodes", nil)
	if err == nil && len(nodes) == 0 {
		err = errors.New("no node is listed")
	}
	var names []string
	for _, node := range nodes {
		names = append(names, node.text("node"))
	}
	return names, err
}

// majorVersion returns 0 where it cannot be read.
func (c *cluster) majorVersion(path string) int {
	version, _ := c.object(path, nil)
	major, _, _ := strings.Cut(version.text("version"), ".")
	number, _ := strconv.Atoi(major)
	return number
}

// UnmarshalJSON reads an object of a reply into the form of parameters.
func (s *settings) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var members map[string]any
	if err := decoder.Decode(&members); err != nil || members == nil {
		return err
	}
	*s = settings{}
	for name, value := range members {
		if value != nil {
			(*s)[name] = []string{wireForm(value)}
		}
	}
	return nil
}

// wireForm turns a list or a property string that came as JSON back into text.
func wireForm(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, wireForm(item))
		}
	case map[string]any:
		for key, item := range value {
			parts = append(parts, key+"="+wireForm(item))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprint(value)
	}
	return strings.Join(parts, ",")
}
