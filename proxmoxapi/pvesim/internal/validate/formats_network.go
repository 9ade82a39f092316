package validate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

const (
	labelPattern = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`
	ifacePattern = `[a-zA-Z]\w{1,20}([:.]\d+)?`
)

var (
	isDNSName = whole(`(` + labelPattern + `\.)*` + labelPattern)
	isDigits  = whole(`\d+`)
	isIface   = whole(ifacePattern)
	isIP      = either(isIPv4, isIPv6)
	isCIDRv4  = cidr(isIPv4, 32)
	isCIDRv6  = cidr(isIPv6, 128)
	isCIDR    = either(isCIDRv4, isCIDRv6)
	bridgeID  = matching(`[\w.-]+`, "invalid bridge ID '{}'")
)

var networkFormats = map[string]format{
	"ip":       satisfying(isIP, unlike("IP address")),
	"ipv4":     satisfying(isIPv4, unlike("IPv4 address")),
	"ipv6":     satisfying(isIPv6, unlike("IPv6 address")),
	"ipv4mask": satisfying(isNetmask, unlike("IP netmask")),
	"CIDR":     satisfying(isCIDR, unlike("CIDR network")),
	"CIDRv4":   satisfying(isCIDRv4, unlike("IPv4 CIDR network")),
	"CIDRv6":   satisfying(isCIDRv6, unlike("IPv6 CIDR network")),
	"dns-name": satisfying(isDNSName, unlike("DNS name")),
	"address":  satisfying(isHost, unlike("address: {}")),

	"lxc-ip-with-ll-iface": satisfying(either(isIP, isLinkLocal), unlike("IP address")),
	"pve-ipv4-config":      satisfying(either(whole(`dhcp|manual`), isCIDRv4), unlike("ipv4 network configuration")),
	"pve-ipv6-config":      satisfying(either(whole(`auto|dhcp|manual`), isCIDRv6), unlike("ipv6 network configuration")),

	"mac-addr": matching(`(?i)[a-f0-9][02468ace](:[a-f0-9]{2}){5}`, unlike("unicast MAC address")),
	"mac-prefix": matching(`(?i)[a-f0-9][02468ace](:[a-f0-9]{2}){0,2}(:[a-f0-9]?)?`,
		"value is not a valid unicast MAC address prefix"),

	"pve-iface":            satisfying(isIface, "invalid network interface name '{}'"),
	"pve-bridge-id":        bridgeID,
	"bridge-pair":          idMapping(bridgeID),
	"pve-vlan-id-or-range": all(matching(`\d+(-\d+)?`, "invalid VLAN configuration '{}'"), vlanRange),

	"pve-sdn-zone-id":       sdnID("zone", `[a-z0-9]`, 8),
	"pve-sdn-vnet-id":       sdnID("vnet", `[a-z0-9]`, 8),
	"pve-sdn-controller-id": sdnID("controller", `[\w-]`, 64),
	"pve-sdn-dns-id":        sdnID("dns", `[a-z0-9]`, math.MaxInt),
	"pve-sdn-ipam-id":       sdnID("ipam", `[a-z0-9]`, math.MaxInt),
	"pve-sdn-fabric-id":     matching(`(?i)[a-z0-9][a-z0-9-]{0,6}[a-z0-9]?`, "Fabric ID '{}' contains illegal characters"),
	"pve-sdn-subnet-id":     satisfying(either(isCIDR, isSubnetID), unlike("CIDR network")),
	"pve-sdn-isis-net":      matching(`(?i)[a-f0-9]{2}(\.[a-f0-9]{4}){3,9}\.[a-f0-9]{2}`, unlike("isis net")),
	// No published source has these four yet, and the simulator answers their operations with 501.
	"pve-sdn-route-map-id": unchecked, "pve-sdn-prefix-list-id": unchecked, "pve-sdn-fabric-wireguard-interface": unchecked, "FullRangeCIDR": unchecked,

	"pve-sdn-bgp-rt": satisfying(isRouteTarget, unlike("bgp route-target")),
}

func address(value string) netip.Addr {
	addr, _ := netip.ParseAddr(strings.TrimSuffix(value, "\n"))
	return addr
}

func isIPv4(value string) bool { return address(value).Is4() }

func isIPv6(value string) bool { return address(value).Is6() && !strings.Contains(value, "%") }

func isHost(value string) bool { return isIP(value) || isDNSName(value) && Truthy(value) }

func isLinkLocal(value string) bool {
	ip, iface, _ := strings.Cut(value, "%")
	return strings.HasPrefix(ip, "fe80:") && isIPv6(ip) && isIface(iface)
}

// cidr tests for a network. Proxmox takes none that is wider than /8.
func cidr(isAddress func(string) bool, maxBits int) func(string) bool {
	return func(value string) bool {
		ip, length, _ := strings.Cut(value, "/")
		return isAddress(ip) && isDigits(length) && atoi(length) >= 8 && atoi(length) <= maxBits
	}
}

func isNetmask(value string) bool {
	if !isIPv4(value) {
		return false
	}
	mask := binary.BigEndian.Uint32(address(value).AsSlice())
	return bits.OnesCount32(mask)+bits.TrailingZeros32(mask) == 32
}

func vlanRange(value string) error {
	tags := strings.Split(value, "-")
	for _, tag := range tags {
		if atoi(tag) < 2 || atoi(tag) > 4094 {
			return refuse("invalid VLAN tag '{}'", tag)
		}
	}
	if len(tags) == 2 && atoi(tags[0]) >= atoi(tags[1]) {
		return refuse("VLAN range must go from lower to higher tag '{}'", value)
	}
	return nil
}

func sdnID(kind, inner string, maxLength int) format {
	return all(
		matching(`(?i)[a-z]`+inner+`*[a-z0-9]`, kind+" ID '{}' contains illegal characters"),
		satisfying(func(id string) bool { return len(id) <= maxLength },
			kind+" ID '{}' can't be more length than "+strconv.Itoa(maxLength)+" characters"))
}

// isSubnetID tests for zone-10.0.0.0-24.
func isSubnetID(value string) bool {
	fields := strings.Split(value, "-")
	return len(fields) >= 3 && !strings.Contains(value, "/") && isCIDR(fields[1]+"/"+fields[2])
}

func isRouteTarget(value string) bool {
	asn, id, _ := strings.Cut(value, ":")
	_, asnErr := strconv.ParseUint(asn, 10, 32)
	_, idErr := strconv.ParseUint(id, 10, 32)
	return asnErr == nil && idErr == nil
}

var unchecked = satisfying(func(string) bool { return true }, "")
