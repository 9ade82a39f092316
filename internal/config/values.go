package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/safety"
)

// A Bool is true or false in any usual spelling. Anything else is a mistake,
// never a silent false.
type Bool bool

func (b *Bool) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "true", "1", "yes", "on":
		*b = true
	case "false", "0", "no", "off", "":
		*b = false
	default:
		return fmt.Errorf("%q is neither true nor false: write true or false", text)
	}
	return nil
}

// A Number is a whole number, always read as decimal.
type Number int

func (n *Number) UnmarshalText(text []byte) error {
	value, err := strconv.Atoi(cmp.Or(string(text), "0"))
	if err != nil {
		return fmt.Errorf("%q is not a whole number: use digits only", text)
	}
	*n = Number(value)
	return nil
}

// A List is a comma list, of strings or of a type that reads itself from text.
type List[T any] []T

func (l *List[T]) UnmarshalText(text []byte) error {
	*l = nil
	for item := range strings.SplitSeq(string(text), ",") {
		if item = Tidy(item); item == "" {
			continue
		}
		var value T
		switch target := any(&value).(type) {
		case *string:
			*target = item
		case encoding.TextUnmarshaler:
			if err := target.UnmarshalText([]byte(item)); err != nil {
				return err
			}
		}
		*l = append(*l, value)
	}
	if len(*l) == 0 && len(text) > 0 {
		return errors.New("it lists nothing: name something, or unset it")
	}
	return nil
}

// Selectors name guests.
type Selectors []safety.Selector

func (s *Selectors) UnmarshalText(text []byte) (err error) {
	*s, err = safety.ParseSelectors(string(text))
	return err
}

// A Network is a CIDR, or one address.
type Network netip.Prefix

func (n *Network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if address, addressErr := netip.ParseAddr(string(text)); addressErr == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%q is not a network: write it as 192.168.1.0/24", text)
	}
	*n = Network(prefix.Masked())
	return nil
}

// Approval is how a person's yes is obtained.
type Approval string

const (
	ApprovalAuto    Approval = "auto"    // by the client's form, else by the caller's confirmation
	ApprovalHuman   Approval = "human"   // by the client's form, else on the approval page or in a terminal
	ApprovalConfirm Approval = "confirm" // always by the caller's confirmation
	ApprovalOff     Approval = "off"     // not at all; only its own variable sets this
)

func (a *Approval) UnmarshalText(text []byte) error {
	return oneOf(a, text, ApprovalAuto, ApprovalHuman, ApprovalConfirm)
}

// A JobStore is where jobs are kept.
type JobStore string

const (
	JobsInMemory JobStore = "memory"
	JobsInSQLite JobStore = "sqlite"
)

func (s *JobStore) UnmarshalText(text []byte) error {
	return oneOf(s, text, JobsInMemory, JobsInSQLite)
}

// Hours is a duration that is given in whole hours.
type Hours time.Duration

func (h *Hours) UnmarshalText(text []byte) error {
	var hours Number
	err := hours.UnmarshalText(text)
	*h = Hours(time.Duration(hours) * time.Hour)
	return err
}

// ModuleMode says whether the nandi toolset includes its advanced tools.
type ModuleMode string

const (
	ModuleCore     ModuleMode = "core"
	ModuleAdvanced ModuleMode = "advanced"
)

func (m *ModuleMode) UnmarshalText(text []byte) error {
	return oneOf(m, text, ModuleCore, ModuleAdvanced)
}

func oneOf[T ~string](target *T, text []byte, valid ...T) error {
	if value := T(strings.ToLower(string(text))); slices.Contains(valid, value) {
		*target = value
		return nil
	}
	names := make([]string, len(valid))
	for i, name := range valid {
		names[i] = string(name)
	}
	return fmt.Errorf("%q is not valid: use one of %s", text, strings.Join(names, ", "))
}
