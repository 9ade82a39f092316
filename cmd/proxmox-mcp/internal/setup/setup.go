// Package setup takes a cluster's address and a token, checks them, and writes
// the instance file and the clients' entries: all of them, or nothing.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/cmd/proxmox-mcp/internal/clients"
	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
)

// A Machine is where setup runs.
type Machine struct {
	Sources config.Sources
	Places  clients.Places
	Program string // the absolute path that clients start
	Out     io.Writer
	Person  Person // nil without a terminal
}

// A session is one run of setup.
type session struct {
	Machine
	choices
	flags  Options
	wizard bool // the flags are not enough, so the person is asked for all that they leave open

	file     config.InstanceFile
	instance config.Instance
	token    config.Token
	kept     bool                     // the instance is one that was set up before
	earlier  map[string]clients.Entry // its entries, by client

	cluster    cluster
	knownHosts string // the pinned SSH host key, as its file holds it

	mayBeProxied bool // the address is a URL without a port
}

// Run sets up one instance.
func Run(ctx context.Context, m Machine, flags Options) error {
	s := &session{Machine: m, flags: flags}
	if err := s.readFlags(); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		s.greet, s.reach, s.logIn, s.offerFailover, s.chooseFile, s.offerSSH, s.chooseAccess, s.chooseEntry, s.chooseClients, s.write,
	} {
		err := step(ctx)
		if err != nil && (ctx.Err() != nil || errors.Is(err, ErrNoAnswer)) && !errors.Is(err, errNotUndone) {
			return errors.New("setup was stopped, and nothing was written")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) readFlags() error {
	var choiceErr, tokenErr, hostErr error
	s.choices, choiceErr = s.flags.choices()
	s.token, tokenErr = s.flags.token()
	if s.name != "" && s.flags.Host == "" && choiceErr == nil {
		if file, err := s.Sources.FindInstance(s.name); err == nil {
			hostErr = s.keep(file)
		}
	}
	if s.flags.Host != "" {
		if err := s.takeHost(s.flags.Host); err != nil {
			hostErr = fmt.Errorf("--proxmox-host: %w", err)
		}
	}

	var missing []string
	if s.instance.Host == "" && hostErr == nil {
		missing = append(missing, "--proxmox-host")
	}
	if s.token.Name == "" && tokenErr == nil {
		missing = append(missing, "--token-id (or --proxmox-user and --token-name)")
	}
	if s.token.Secret == "" && tokenErr == nil {
		missing = append(missing, "--token-file (or --token-secret)")
	}
	var missingErr error
	if s.wizard = len(missing) > 0; s.wizard && s.Person == nil {
		missingErr = fmt.Errorf("there is no terminal to ask on, so these flags are needed:\n%s", strings.Join(missing, "\n"))
	}
	return errors.Join(choiceErr, tokenErr, hostErr, s.flags.conflicts(), missingErr)
}

// isOwn is false for a file that lies where nandi-proxmox-mcp keeps them.
func (s *session) isOwn() bool { return filepath.Dir(s.file.Path) == s.Sources.InstanceDir() }

// keep starts from an earlier instance, since Proxmox shows a secret only once.
func (s *session) keep(file config.InstanceFile) (err error) {
	if s.instance, err = config.ReadInstance(file.Path); err != nil {
		return err
	}
	s.file, s.name, s.kept = file, file.Name, true
	if err := s.service.UnmarshalText([]byte(cmp.Or(s.instance.Service, "PVE"))); err != nil {
		return fmt.Errorf("service in %s: %w", file.Path, err)
	}
	s.instance.Port = cmp.Or(s.flags.Port, s.instance.Port, s.service.Port())
	if s.flags.Scope == "" && !s.isOwn() {
		s.scope = file.Scope
	}
	if !s.flags.givesToken() {
		s.token.Secret = s.instance.TokenSecret
	}
	if s.token.Name == "" {
		s.token.User, s.token.Name = s.instance.User+"@"+s.instance.Realm, s.instance.TokenName
	}
	s.keepEntries()
	if s.flags.Tier == "" && s.instance.AccessTier != "" {
		if err := s.tier.UnmarshalText([]byte(s.instance.AccessTier)); err != nil {
			return fmt.Errorf("accessTier in %s: %w", file.Path, err)
		}
	}
	return nil
}

// keepEntries reads the instance's entries, so that adding a client or SSH
// changes nothing else. A new client's entry follows the first of them.
func (s *session) keepEntries() {
	var have []clients.Client
	s.earlier = map[string]clients.Entry{}
	for _, file := range clients.Find(s.Places, clients.All()) {
		entries := file.Serving(s.name, s.file.Path)
		if shared, found := lo.Find(entries, func(e clients.Entry) bool { return len(e.Clusters()) > 1 }); found && s.flags.Clients == "" {
			s.flags.AddTo = cmp.Or(s.flags.AddTo, shared.Name)
		}
		if len(entries) > 0 && len(have) == 0 && s.flags.Scope == "" && file.Path != file.Client.Path(s.Places, s.scope) {
			s.scope = file.Scope
		}
		if len(entries) > 0 && file.Path == file.Client.Path(s.Places, s.scope) {
			have, s.earlier[file.Client.ID] = append(have, file.Client), entries[0]
		}
	}
	if len(have) == 0 || s.flags.AddTo != "" {
		return
	}
	if s.flags.Clients == "" {
		s.clients = have
	}
	first := s.earlier[have[0].ID]
	inherited := Options{
		Tier: cmp.Or(s.flags.Tier, first.Env[tierVariable]), Toolsets: cmp.Or(s.flags.Toolsets, toolsetsOf(first)),
		ModuleMode: cmp.Or(s.flags.ModuleMode, first.Env[modeVariable]), Approval: cmp.Or(s.flags.Approval, first.Env[approvalVariable]),
	}
	if c, err := inherited.choices(); err == nil {
		s.tier, s.toolsets, s.mode, s.approval = c.tier, c.toolsets, c.mode, c.approval
	}
}

func (s *session) greet(ctx context.Context) error {
	if !s.wizard {
		return nil
	}
	s.say("This connects your assistants to %s. Enter takes the answer in", s.service.Product())
	s.say("[brackets]. Nothing is written until the end, and Ctrl-C stops at any time.")
	file, err := s.Sources.FindInstance(s.name)
	if err != nil || s.kept || s.flags.Host != "" {
		return nil
	}
	s.say("")
	if again, err := s.agree(ctx, fmt.Sprintf("%s is set up already. Keep its connection, and change the rest?", file.Name), true); !again {
		return err
	}
	return s.keep(file)
}

// chooseFile names the instance. It replaces another cluster's only when told to.
func (s *session) chooseFile(ctx context.Context) error {
	if s.kept {
		return nil
	}
	s.heading("Name")
	if s.wizard && s.flags.Scope+s.flags.AddTo == "" {
		s.say("  project  only in %s", s.shown(s.Sources.Dir))
		s.say("  user     in every folder")
		if err := s.ask(ctx, "Where should assistants have it?", string(s.scope), into(&s.scope)); err != nil {
			return err
		}
	}
	suggested := config.SuggestInstanceName(s.cluster.name, s.cluster.entry, s.instance.Service)
	switch {
	case s.name != "":
		return s.takeFile(s.name, true)
	case s.wizard:
		return s.ask(ctx, "What should they call it?", suggested, func(name string) error { return s.takeFile(name, false) })
	}
	return s.takeFile(suggested, false)
}

func (s *session) takeFile(name string, replace bool) (err error) {
	if s.file, err = s.Sources.InstanceFile(name); err != nil {
		return err
	}
	if s.name = s.file.Name; !exists(s.file.Path) {
		return nil
	}
	earlier, err := config.ReadInstance(s.file.Path)
	switch {
	case err != nil:
		return err
	case strings.EqualFold(earlier.Host, s.instance.Host) && cmp.Or(earlier.Port, s.service.Port()) == s.instance.Port:
		copySSH(&s.instance, earlier)
		s.instance.Protect, s.instance.Trust, s.instance.Headers = earlier.Protect, earlier.Trust, earlier.Headers
	case !replace:
		return fmt.Errorf("%s is already the name of %s: choose another, or replace that one with --name %[1]s", s.name, earlier.Host)
	}
	return nil
}

func (s *session) chooseAccess(ctx context.Context) error {
	if !s.wizard || s.flags.Tier != "" {
		return nil
	}
	s.heading("Access")
	s.say("  read-only     looks, and changes nothing")
	s.say("  read-execute  also starts, stops, migrates and backs up guests")
	s.say("  full          all that the token may do. Risky changes wait for your yes")
	err := s.ask(ctx, "What may assistants do?", s.tier.String(), into(&s.tier))
	s.flags.Tier = s.tier.String()
	return err
}

func (s *session) chooseClients(ctx context.Context) error {
	if !s.wizard || s.flags.Clients+s.flags.AddTo != "" {
		return nil
	}
	s.heading("Clients")
	s.say("  %s, or none", clients.IDs(clients.All()))
	return s.ask(ctx, "Which do you use?", clients.IDs(s.clients), s.takeClients)
}

// storeLimits puts the limits into the instance, and keeps those that no flag changes.
func (s *session) storeLimits() {
	s.instance.AccessTier = s.tier.String()
	for list, flag := range map[*[]string]string{&s.instance.Protect: s.flags.Protect, &s.instance.Trust: s.flags.Trust} {
		if flag = config.Tidy(flag); strings.EqualFold(flag, "none") {
			*list = nil
		} else if flag != "" {
			*list = strings.FieldsFunc(flag, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
}
