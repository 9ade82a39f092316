package firewall

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/tool"
)

// macros has the ports of Proxmox's macros, which its API does not give: protocol/port[/source port].
var macros = table(`
	amanda=udp/10080+tcp/10080 auth=tcp/113 bgp=tcp/179 bittorrent=tcp/6881:6889+udp/6881 bittorrent32=tcp/6881:6999+udp/6881
	cvs=tcp/2401 ceph=tcp/6789+tcp/3300+tcp/6800:7300 citrix=tcp/1494+udp/1604+tcp/2598 daap=tcp/3689+udp/3689 dcc=tcp/6277
	dhcpfwd=udp/67:68/67:68 dns=udp/53+tcp/53 distcc=tcp/3632 ftp=tcp/21 finger=tcp/79
	gnunet=tcp/2086+udp/2086+tcp/1080+udp/1080 gre=47/ git=tcp/9418 hkp=tcp/11371 http=tcp/80 https=tcp/443 icpv2=udp/3130
	icq=tcp/5190 imap=tcp/143 imaps=tcp/993 ipip=94/ ipsec=udp/500/500+50/ ipsecah=udp/500/500+51/ ipsecnat=udp/500+udp/4500+50/
	irc=tcp/6667 jetdirect=tcp/9100 l2tp=udp/1701 ldap=tcp/389 ldaps=tcp/636 mdns=udp/5353 msnp=tcp/1863 mssql=tcp/1433
	mail=tcp/25+tcp/465+tcp/587 munin=tcp/4949 mysql=tcp/3306 nntp=tcp/119 nntps=tcp/563 ntp=udp/123 ospf=89/ openvpn=udp/1194
	pca=udp/5632+tcp/5631 pmg=tcp/8006 pop3=tcp/110 pop3s=tcp/995 pptp=47/+tcp/1723 ping=icmp/echo-request postgresql=tcp/5432
	printer=tcp/515 rdp=tcp/3389 rip=udp/520 rndc=tcp/953 razor=tcp/2703 rdate=tcp/37 rsync=tcp/873 sane=tcp/6566
	smb=udp/135,445+udp/137:139+udp/1024:65535/137+tcp/135,139,445 smbswat=tcp/901 smtp=tcp/25 smtps=tcp/465
	snmp=udp/161:162+tcp/161 spamd=tcp/783 spiceproxy=tcp/3128 ssh=tcp/22 svn=tcp/3690 sixxs=tcp/3874+udp/3740+41/+udp/5072,8374
	squid=tcp/3128 submission=tcp/587 syslog=udp/514+tcp/514 tftp=udp/69 telnet=tcp/23 telnets=tcp/992 time=tcp/37
	trcrt=udp/33434:33524+icmp/echo-request vnc=tcp/5900:5999 vncl=tcp/5500 web=tcp/80+tcp/443 webcache=tcp/8080
	webmin=tcp/10000 whois=tcp/43 dhcpv6=udp/546:547/546:547 neighbordiscovery=icmp/neighbor-solicitation`)

// portNames are those of /etc/services that rules often use.
var portNames = table(`
	ftp=21 ssh=22 telnet=23 smtp=25 domain=53 bootps=67 bootpc=68 tftp=69 http=80 www=80 kerberos=88 pop3=110 sunrpc=111 ntp=123
	imap=143 imap2=143 snmp=161 bgp=179 ldap=389 https=443 microsoft-ds=445 submissions=465 submission=587 ldaps=636 rsync=873
	imaps=993 pop3s=995 openvpn=1194 nfs=2049 mysql=3306 ms-wbt-server=3389 postgresql=5432 amqp=5672 redis=6379 http-alt=8080`)

func table(entries string) func() map[string]string {
	return sync.OnceValue(func() map[string]string {
		return lo.SliceToMap(strings.Fields(entries), func(entry string) (string, string) {
			name, value, _ := strings.Cut(entry, "=")
			return name, value
		})
	})
}

// A Service is a protocol and a port. The zero value is all traffic.
type Service struct {
	Protocol string // tcp, udp or icmp
	Port     int
}

func (s Service) String() string {
	switch s.Protocol {
	case "":
		return "any port"
	case "icmp":
		return "ping"
	}
	return fmt.Sprintf("%s port %d", strings.ToUpper(s.Protocol), s.Port)
}

// ParseService reads 443, 53/udp, ping, or a name such as PostgreSQL.
func ParseService(port, protocol string) (Service, error) {
	port, suffix, _ := strings.Cut(strings.ToLower(strings.TrimSpace(port)), "/")
	protocol = cmp.Or(suffix, strings.ToLower(protocol))
	if port == "ping" || port == "icmp" || protocol == "icmp" {
		return Service{Protocol: "icmp"}, nil
	}
	if parts := strings.Split(macros()[port], "/"); portNames()[port] == "" && len(parts) == 2 {
		protocol, port = cmp.Or(protocol, parts[0]), parts[1]
	}
	s := Service{cmp.Or(protocol, lo.Ternary(slices.Contains([]string{"ntp", "snmp", "tftp", "openvpn"}, port), "udp", "tcp")), portNumber(port)}
	if s.Port < 1 || s.Port > 65535 || s.Protocol != "tcp" && s.Protocol != "udp" {
		return s, tool.BadArgument("port must be one number, as in 443 or 53/udp, or ping, or the name of a service with one port, such as ssh.")
	}
	return s, nil
}

// portNumber gives -1 for a name that it does not know.
func portNumber(port string) int {
	n, err := strconv.Atoi(cmp.Or(portNames()[port], port))
	return lo.Ternary(err == nil, n, -1)
}
