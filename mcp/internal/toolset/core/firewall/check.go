package firewall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/toolset/core/words"
)

// An end is one side of a connection. It has no host if it lies outside the cluster.
type end struct {
	*host
	label string
	ports []port
	doubt string // why it may be a guest after all
}

// errUnread marks a part of the firewall that could not be read.
var errUnread = errors.New("the firewall could not be read")

func (dc *datacenter) find(ctx context.Context, c *reader.View, r reader.Resources, ref string) (e end, err error) {
	network := parseNetwork(ref)
	switch node, nodeErr := r.Node(ref); {
	case network.IsValid():
		return dc.findAddress(ctx, c, r, network)
	case nodeErr == nil:
		e.host, err = readNode(ctx, c, node.Name)
	default:
		g, guestErr := c.GuestIn(ctx, r, ref)
		if guestErr != nil {
			return e, fmt.Errorf("%w Give a guest, a node, an address or a network", guestErr)
		}
		e.host, err = dc.readGuest(ctx, c, g)
	}
	if err != nil {
		return e, fmt.Errorf("%w: %w", errUnread, err)
	}
	return end{host: e.host, label: e.name, ports: e.host.ports}, nil
}

func (dc *datacenter) findAddress(ctx context.Context, c *reader.View, r reader.Resources, network netip.Prefix) (end, error) {
	e := end{label: short(network), ports: []port{{address: network}}}
	if !network.IsSingleIP() {
		e.doubt = "a network is taken to lie outside the cluster"
		return e, nil
	}
	hosts := reader.Each(ctx, r.Nodes, func(ctx context.Context, n reader.Node) (*host, error) { return readNode(ctx, c, n.Name) })
	owners, _ := c.Match(ctx, r, e.label) // none is no fault
	hosts = append(hosts, reader.Each(ctx, owners.Guests, func(ctx context.Context, g reader.Guest) (*host, error) { return dc.readGuest(ctx, c, g) })...)
	for _, h := range hosts {
		if h.Err != nil {
			e.doubt = "a node or guest that may have " + e.label + " is " + reader.Unread(h.Err)
		} else if own := lo.Filter(h.Value.ports, func(p port, _ int) bool { return p.address.Addr() == network.Addr() }); len(own) > 0 {
			return end{host: h.Value, label: h.Value.name, ports: own}, nil
		}
	}
	if len(owners.Unjudged) > 0 || owners.Hidden != "" {
		e.doubt = e.label + " may belong to a guest whose addresses are not known"
	}
	return e, nil
}

func short(network netip.Prefix) string {
	return lo.Ternary(network.IsSingleIP(), network.Addr().String(), network.String())
}

// at returns the address that an end uses on a port.
func (e end) at(p port) netip.Prefix {
	return lo.Ternary(e.host != nil && p.address.IsValid(), single(p.address.Addr()), p.address)
}

// Check says whether a connection gets through, and why.
func Check(ctx context.Context, c *reader.View, from, to string, s Service) (string, error) {
	c = c.Once()
	r, err := c.Resources(ctx)
	if err != nil {
		return "", err
	}
	dc, err := readDatacenter(ctx, c)
	if err != nil {
		return "Unknown: the datacenter's firewall is " + reader.Unread(err) + ".", nil
	}
	source, sourceErr := dc.find(ctx, c, r, strings.TrimSpace(from))
	dest, err := dc.find(ctx, c, r, strings.TrimSpace(to))
	if err = cmp.Or(sourceErr, err); errors.Is(err, errUnread) {
		return text.Line(fmt.Sprintf("Unknown: %v.", err)), nil
	} else if err != nil {
		return "", err
	}

	var outcomes []match
	var lines []string
	pairs := routes(source, dest)
	for _, pair := range pairs {
		v := dc.route(source, dest, pair, s)
		if outcomes = append(outcomes, v.passes); len(pairs) > 1 {
			v.why = fmt.Sprintf("From %s to %s, %s: %s", source.through(pair[0]), dest.through(pair[1]), strings.ToLower(outcomeWords[v.passes]), v.why)
		}
		lines = append(lines, words.Capital(v.why)+".")
	}
	outcome := lo.Ternary(len(lo.Uniq(outcomes)) == 1, lo.FirstOrEmpty(outcomes), maybe)
	if len(pairs) == 0 {
		lines = []string{"One of them has no interface, or they have no address of the same IP version."}
	} else if len(lo.Uniq(outcomes)) > 1 {
		lines = append([]string{"It depends on the interface that is used."}, lines...)
	}
	if dc.on && outcome == yes && dest.doubt != "" {
		outcome, lines = maybe, append(lines, "But "+dest.doubt+": name the guest or node.")
	}
	var d text.Doc
	d.Line("%s: %s to %s, %s.", outcomeWords[outcome], source.label, dest.label, s)
	for _, line := range lo.Slice(lines, 0, 13) {
		d.Line("%s", line)
	}
	if dc.on && outcome == yes && source.doubt != "" {
		d.Line("No outgoing rules were checked: %s.", source.doubt)
	}
	d.Line("This is Proxmox's firewall alone, for a new connection. A firewall inside a guest, routing and whether anything listens are not seen.")
	return d.String(), nil
}

var outcomeWords = map[match]string{yes: "Allowed", no: "Blocked", maybe: "Unknown"}

func (e end) through(p port) string {
	return strings.TrimSpace(p.name + " " + lo.Ternary(p.address.IsValid(), short(e.at(p)), ""))
}

// routes pairs the ports that could talk, leaving out IPv6 where IPv4 will do.
func routes(source, dest end) (pairs [][2]port) {
	for _, v6 := range []bool{false, true} {
		fits := func(p port, _ int) bool { return !p.address.IsValid() || p.address.Addr().Is6() == v6 }
		for _, from := range lo.Filter(source.ports, fits) {
			for _, to := range lo.Filter(dest.ports, fits) {
				pairs = append(pairs, [2]port{from, to})
			}
		}
		if pairs != nil {
			break
		}
	}
	return pairs
}

// route needs the sender's OUT and the receiver's IN to accept.
func (dc *datacenter) route(source, dest end, pair [2]port, s Service) verdict {
	f := flow{source.at(pair[0]), dest.at(pair[1]), pair[0].address.Addr().Is6() || pair[1].address.Addr().Is6(), s}
	switch {
	case pair[0].down || pair[1].down:
		return verdict{no, "a NIC's link is down (link_down=1)"}
	case source.host == nil && dest.host == nil:
		return verdict{yes, "neither is a guest or a node, so no rule applies"}
	case source.host != nil && dest.host != nil && source.name == dest.name:
		return verdict{yes, "it stays inside one machine"}
	}
	var verdicts []verdict
	if source.host != nil {
		verdicts = append(verdicts, dc.filter(source.host, pair[0], "out", f, dest.host != nil && dest.isNode))
	}
	if dest.host != nil {
		verdicts = append(verdicts, dc.filter(dest.host, pair[1], "in", f, source.host != nil && source.isNode))
	}
	worst := lo.MinBy(verdicts, func(a, b verdict) bool { return a.passes < b.passes })
	if last := verdicts[len(verdicts)-1]; worst.passes == yes && last.why != worst.why {
		worst.why = last.why + ". On the way out: " + worst.why
	}
	return worst
}
