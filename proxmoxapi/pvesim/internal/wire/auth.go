package wire

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/pvesim/internal/access"
)

var (
	ticketIn   = lazy.Regexp(`(?:^|\s)PVEAuthCookie[= ]([^;]*)`)
	tokenIn    = lazy.Regexp(`(?:^|\s)PVEAPIToken[= ]([^;]*)`)
	uploadPath = lazy.Regexp(`^/nodes/[^/]+/storage/([^/]+)/upload$`)

	// loginFree is compared with the path as it is spelled, so a trailing slash needs a login.
	loginFree = []string{
		"GET /access/domains",
		"GET /access/ticket",
		"POST /access/ticket",
		"POST /access/openid/auth-url",
		"POST /access/openid/login",
	}
)

func credential(pattern *regexp.Regexp, header string) string {
	if match := pattern.FindStringSubmatch(header); match != nil {
		return unescape(match[1])
	}
	return ""
}

// authenticate finds out who calls. Its refusals have no body, and come without
// the three seconds that Proxmox waits.
func (c *call) authenticate() *reply {
	authorization := c.in.get("Authorization")
	ticket := cmp.Or(credential(ticketIn(), c.in.get("Cookie")), credential(ticketIn(), authorization))
	token := credential(tokenIn(), authorization)
	c.byToken = ticket == "" && token != ""

	route := c.in.method + " " + c.seen.Path
	if slices.Contains(loginFree, route) || route == "POST /access/vncticket" && !access.IsVersion8(c.Version) {
		return nil
	}
	if ticket == "" && token == "" {
		return unauthorized("No ticket")
	}
	id, err := c.identify(ticket, token)
	if err != nil {
		if access.IsVersion8(c.Version) || c.Version == "9.0" {
			return unauthorized(err.Error())
		}
		return unauthorized("Authentication failed!")
	}
	c.seen.Caller = id

	if match := uploadPath().FindStringSubmatch(c.seen.Path); match != nil && c.in.method == http.MethodPost {
		c.isUpload = true
		err := c.caller().Require(access.NormalizePath("/storage/"+match[1]), "Datastore.AllocateTemplate")
		if denial, denied := errors.AsType[*Error](err); denied {
			return &reply{status: denial.Status, message: denial.Message}
		}
	}
	if c.in.method != http.MethodGet && !c.byToken && !c.isUpload {
		if err := c.Access.VerifyCSRF(id, c.in.get("CSRFPreventionToken"), c.Now()); err != nil {
			return unauthorized(err.Error())
		}
	}
	return nil
}

func (c *call) identify(ticket, token string) (string, error) {
	if c.byToken {
		return c.Access.VerifyToken(token, c.Now())
	}
	user, err := c.Access.VerifyTicket(ticket, c.Now())
	if err != nil {
		return "", err
	}
	return user, c.Access.CheckActive(user, c.Now())
}

func unauthorized(reason string) *reply {
	return &reply{status: http.StatusUnauthorized, message: reason}
}
