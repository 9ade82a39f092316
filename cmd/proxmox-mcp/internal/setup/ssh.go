package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/proxmoxmcp/proxmox-mcp/internal/config"
	"github.com/proxmoxmcp/proxmox-mcp/spec"
	"github.com/proxmoxmcp/proxmox-mcp/sshexec"
)

func copySSH(to *config.Instance, from config.Instance) {
	to.SSHHost, to.SSHPort, to.SSHUser, to.SSHKeyPath = from.SSHHost, from.SSHPort, from.SSHUser, from.SSHKeyPath
	to.SSHKnownHostsFile, to.SSHStrategy, to.SSHNodeName, to.SSHNodes = from.SSHKnownHostsFile, from.SSHStrategy, from.SSHNodeName, from.SSHNodes
}

// offerSSH leaves SSH as an earlier instance has it, or off, unless it is asked for.
func (s *session) offerSSH(ctx context.Context) error {
	if !exists(s.file.Path) || s.instance.SSHHost == "" && !s.kept {
		s.instance.SSHStrategy = sshexec.Disabled
	}
	if s.service.Product() != spec.PVE {
		return nil
	}
	before, wanted := s.instance, s.flags.wantsSSH()
	question := "Set up SSH?"
	if s.heading("SSH (optional)"); s.wizard && !wanted {
		s.say("Only commands in containers and a few node tasks need it. It gives the server")
		s.say("root on the cluster, which the token's privileges do not limit.")
		if before.SSHStrategy != sshexec.Disabled {
			question = "SSH is set up. Change it?"
		}
	}
	for ; ; wanted = false {
		if s.wizard && !wanted {
			if yes, err := s.agree(ctx, question, false); !yes {
				return err
			}
		} else if !wanted {
			return nil
		}
		err := s.setUpSSH(ctx)
		if !s.mendable(ctx, err) {
			return err
		}
		s.instance, s.knownHosts, question = before, "", "Try SSH again?"
	}
}

func (s *session) setUpSSH(ctx context.Context) error {
	i := &s.instance
	if i.SSHStrategy == sshexec.Disabled {
		i.SSHStrategy = sshexec.Auto
	}
	i.SSHUser, i.SSHPort = cmp.Or(config.Tidy(s.flags.SSHUser), i.SSHUser, "root"), cmp.Or(s.flags.SSHPort, i.SSHPort, 22)
	i.SSHKeyPath = cmp.Or(s.absolute(s.flags.SSHKeyPath), i.SSHKeyPath)
	if err := s.takeSSHHost(cmp.Or(config.Tidy(s.flags.SSHHost), i.SSHHost, i.Host)); err != nil {
		return fmt.Errorf("--ssh-host: %w", err)
	}
	if s.wizard {
		if err := s.askSSH(ctx); err != nil {
			return err
		}
	}
	i.SSHKeyPath = strings.TrimSuffix(i.SSHKeyPath, ".pub")
	if s.flags.Offline {
		return nil
	}

	settings, err := s.settings()
	if err != nil {
		return err
	}
	login := settings.SSH.Config(settings.Host, nil)
	key, err := hostKey(ctx, s.sshAddress())
	if err != nil {
		return fmt.Errorf("%s does not answer SSH: %w", s.sshAddress(), err)
	}
	if err := s.trustHostKey(ctx, key, login.KnownHostsFile); err != nil {
		return err
	}
	login.HostKeys, login.LoginHint = []string{string(ssh.MarshalAuthorizedKey(key))}, "Name a key with --ssh-key-path, or make one with proxmox-mcp bootstrap --new-ssh-key"
	return s.trySSH(ctx, login)
}

func (s *session) sshAddress() string {
	return net.JoinHostPort(s.instance.SSHHost, strconv.Itoa(s.instance.SSHPort))
}

// takeSSHHost reads [user@]host[:port].
func (s *session) takeSSHHost(text string) error {
	user, address, named := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(text, "ssh://"), "ssh "), "@")
	if !named {
		user, address = s.instance.SSHUser, user
	}
	host, err := config.ParseHost(address)
	if err != nil {
		return err
	}
	if strings.Contains(address, "://") {
		host.Port = 0 // that of the web interface
	}
	s.instance.SSHUser, s.instance.SSHHost, s.instance.SSHPort = user, strings.ToLower(host.Name), cmp.Or(host.Port, s.instance.SSHPort)
	return nil
}

func (s *session) askSSH(ctx context.Context) error {
	if err := s.ask(ctx, "Log in as", s.instance.SSHUser+"@"+s.sshAddress(), s.takeSSHHost); err != nil {
		return err
	}
	const anyKey = "the agent's, or one in ~/.ssh"
	return s.ask(ctx, "Private key", cmp.Or(s.instance.SSHKeyPath, anyKey), func(path string) error {
		switch {
		case path == anyKey:
		case !exists(s.absolute(path)):
			return errors.New("there is no such file")
		default:
			s.instance.SSHKeyPath = s.absolute(path)
		}
		return nil
	})
}

// hostKey learns a server's key, and hangs up before any login.
func hostKey(ctx context.Context, address string) (key ssh.PublicKey, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	_, _, _, err = ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256},
		HostKeyCallback: func(_ string, _ net.Addr, shown ssh.PublicKey) error {
			key = shown
			return errors.New("only the key was wanted")
		},
	})
	if key == nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return key, nil
}

// trustHostKey pins the key once the flags, a known hosts file or the person vouch for it.
func (s *session) trustHostKey(ctx context.Context, key ssh.PublicKey, knownHostsFile string) error {
	var known, changed bool
	if lookup, err := knownhosts.New(knownHostsFile); err == nil {
		err = lookup(s.sshAddress(), &net.TCPAddr{}, key)
		if _, revoked := errors.AsType[*knownhosts.RevokedError](err); revoked {
			return fmt.Errorf("the SSH host key of %s is revoked in %s", s.sshAddress(), knownHostsFile)
		}
		refusal, refused := errors.AsType[*knownhosts.KeyError](err)
		known = err == nil
		changed = refused && slices.ContainsFunc(refusal.Want, func(k knownhosts.KnownKey) bool { return k.Key.Type() == key.Type() })
	}
	seen := ssh.FingerprintSHA256(key)
	kind, _, _ := strings.Cut(strings.TrimPrefix(key.Type(), "ssh-"), "-")
	command := "ssh-keygen -lf /etc/ssh/ssh_host_" + kind + "_key.pub"
	if changed {
		s.warn("The SSH host key of %s differs from the one in %s.", s.sshAddress(), s.shown(knownHostsFile))
	}
	switch expected := s.flags.SSHFingerprint; {
	case strings.Contains(expected, strings.TrimPrefix(seen, "SHA256:")):
	case expected != "":
		return fmt.Errorf("the %s host key of %s is %s, not the one that --ssh-fingerprint names", kind, s.sshAddress(), seen)
	case known, s.flags.TrustFirstUse && !changed:
	case s.Person == nil:
		return fmt.Errorf("the SSH host key of %s is not trusted. It is %s\n"+
			"If this shows the same on the node, give it as --ssh-fingerprint: %s", s.sshAddress(), seen, command)
	default:
		s.say("The node shows the host key\n\n    %s\n\nCompare it in the node's shell: %s", seen, command)
		if same, err := s.agree(ctx, "Is it the same?", false); !same {
			return cmp.Or(err, errors.New("the host key is not trusted, so there was no login"))
		}
	}
	s.knownHosts = knownhosts.Line([]string{s.sshAddress()}, key) + "\n"
	s.good("Pinned the SSH host key %s", seen)
	return nil
}

func (s *session) trySSH(ctx context.Context, login sshexec.Config) error {
	shell, err := sshexec.New(login)
	if err != nil {
		return err
	}
	defer shell.Close()
	result, err := shell.Run(ctx, sshexec.Command{Args: []string{"hostname"}, Timeout: patience})
	if err != nil {
		return err
	}
	name, _, _ := strings.Cut(strings.TrimSpace(string(result.Stdout)), ".")
	if !slices.ContainsFunc(s.cluster.nodes, func(n node) bool { return n.name == name }) {
		return fmt.Errorf("%s calls itself %.64q, which is no node of this cluster: name a node as the SSH host", s.sshAddress(), name)
	}
	s.instance.SSHNodeName = name
	s.good("Logged in to %s over SSH", name)
	return nil
}
