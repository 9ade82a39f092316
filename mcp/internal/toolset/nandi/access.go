package nandi

import (
	"context"

	"github.com/proxmoxmcp/proxmox-mcp/internal/plan"
	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
	api "github.com/proxmoxmcp/proxmox-mcp/proxmoxapi"
	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

func offerAccess() {
	offerAdvanced("access",
		list("pve_list_users", "List users", "List the users of all realms.", allOnCluster((*api.Client).AccessUsersGet)),
		read("pve_list_roles", "List roles", "List the roles, each with its privileges.", onCluster((*api.Client).AccessRolesGet)),
		list("pve_list_groups", "List groups", "List the user groups, each with its members.", allOnCluster((*api.Client).AccessGroupsGet)),
		list("pve_list_acls", "List permissions", "List who has which role on which path.", allOnCluster((*api.Client).AccessACLGet)),
		read("pve_list_domains", "List realms", "List the realms that users log in through.", onCluster((*api.Client).AccessDomainsGet)),
		read("pve_list_api_tokens", "List a user's tokens", "List a user's API tokens, without their secrets.", listTokens),
		change("pve_create_user", "Create a user", "Create a user. pve_update_acl gives them permissions.", createUser).risk(safety.High),
		change("pve_update_user", "Change a user", "Change a user's email address, or switch their account off or on.", updateUser).risk(safety.High).gated(),
		change("pve_delete_user", "Delete a user", "Delete a user with their tokens and permissions.", deleteUser).risk(safety.Destructive).gated(),
		change("pve_update_acl", "Change permissions", "Give roles on a path to users, groups or tokens, or take them away.", updateACL).risk(safety.High).gated(),
		planned("pve_create_api_token", "Create a token", "Create an API token. Its secret is in this one result, and cannot be read again.", createToken).risk(safety.High),
		change("pve_delete_api_token", "Delete a token", "Delete an API token, which locks out whatever uses it.", deleteToken).risk(safety.Destructive).gated(),
	)
}

type userIn struct {
	UserID string `json:"userid" jsonschema_description:"User with realm, such as alice@pve."`
}

func listTokens(ctx context.Context, c *api.Client, in userIn) ([]api.APIToken, error) {
	return c.AccessUsersTokenGet(ctx, in.UserID)
}

type newUserIn struct {
	userIn
	Password *string `json:"password,omitempty" jsonschema_description:"First password, for a user of the realm pve."`
	Email    *string `json:"email,omitempty" jsonschema_description:"Email address."`
}

func createUser(ctx context.Context, c *api.Client, in newUserIn) error {
	return c.AccessUsersPost(ctx, api.AccessUsersPostParams{UserID: in.UserID, Password: in.Password, Email: in.Email})
}

type userSettings struct {
	Email  *string `json:"email,omitempty" jsonschema_description:"Email address."`
	Enable *flag   `json:"enable,omitempty" jsonschema_description:"0 locks out the user and their tokens, 1 lets them in again."`
}

type updateUserIn struct {
	userIn
	userSettings
}

func updateUser(ctx context.Context, c *api.Client, in updateUserIn) error {
	if err := needsOne(in.userSettings); err != nil {
		return err
	}
	return c.AccessUsersItemPut(ctx, in.UserID, api.AccessUsersItemPutParams{Email: in.Email, Enable: in.Enable.bool()})
}

func deleteUser(ctx context.Context, c *api.Client, in userIn) error {
	return c.AccessUsersItemDelete(ctx, in.UserID)
}

type grantees struct {
	Users  *string `json:"users,omitempty" jsonschema_description:"Comma list of users."`
	Groups *string `json:"groups,omitempty" jsonschema_description:"Comma list of groups."`
	Tokens *string `json:"tokens,omitempty" jsonschema_description:"Comma list of tokens, each as user@realm!name."`
}

type aclIn struct {
	Path  string `json:"path" jsonschema_description:"Where the roles hold, such as /, /vms/100 or /pool/lab."`
	Roles string `json:"roles" jsonschema_description:"Comma list of roles, such as PVEAuditor."`
	grantees
	Propagate *flag `json:"propagate,omitempty" jsonschema_description:"0 keeps them from holding below the path too."`
	Delete    *flag `json:"delete,omitempty" jsonschema_description:"1 takes the roles away."`
}

func updateACL(ctx context.Context, c *api.Client, in aclIn) error {
	if err := needsOne(in.grantees); err != nil {
		return err
	}
	return c.AccessACLPut(ctx, api.AccessACLPutParams{
		Path: in.Path, Roles: in.Roles, Users: in.Users, Groups: in.Groups, Tokens: in.Tokens, Propagate: in.Propagate.bool(), Delete: in.Delete.bool(),
	})
}

type tokenIn struct {
	userIn
	TokenID string `json:"tokenid" jsonschema_description:"Name of the token, without its user."`
}

type newTokenIn struct {
	tokenIn
	Expire  *int64 `json:"expire,omitempty" jsonschema_description:"When it stops working, in Unix seconds. 0 is never."`
	PrivSep *flag  `json:"privsep,omitempty" jsonschema_description:"0 gives it every permission of its user. Otherwise it needs roles of its own."`
}

func createToken(ctx context.Context, _ *reader.View, p *plan.Builder, in newTokenIn) error {
	p.Note("The secret is shown once, to the assistant, and is kept nowhere.")
	if in.PrivSep.or(true) {
		p.Note("The token may do nothing until pve_update_acl gives it a role.")
	}
	return errorOf(p.API.AccessUsersTokenItemPost(ctx, in.UserID, in.TokenID,
		api.AccessUsersTokenItemPostParams{Expire: in.Expire, PrivSep: in.PrivSep.bool()}))
}

func deleteToken(ctx context.Context, c *api.Client, in tokenIn) error {
	return c.AccessUsersTokenItemDelete(ctx, in.UserID, in.TokenID)
}
