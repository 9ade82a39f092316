package clients

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/tailscale/hujson"
)

// A liberty is something beyond plain JSON, which some clients take and others do not.
type liberty string

const (
	comments       liberty = "a comment"
	trailingCommas liberty = "a comma before a closing bracket"
	leadingMark    liberty = "a byte order mark"
)

func (d *jsonDocument) takes(l liberty) bool {
	if l == leadingMark {
		return d.mark != ""
	}
	for value := range d.root.All() {
		var inside, afterLast hujson.Extra
		switch v := value.Value.(type) {
		case *hujson.Object:
			inside, afterLast = v.AfterExtra, lo.LastOrEmpty(v.Members).Value.AfterExtra
		case *hujson.Array:
			inside, afterLast = v.AfterExtra, lo.LastOrEmpty(v.Elements).AfterExtra
		}
		if l == trailingCommas && afterLast != nil || l == comments && !slices.Concat(value.BeforeExtra, inside, value.AfterExtra).IsStandard() {
			return true
		}
	}
	return false
}

// check says why the client would reject a file that can be read.
func (c Client) check(doc document) error {
	if file, ok := doc.(*jsonDocument); ok {
		if found, rejected := lo.Find(c.rejects, file.takes); rejected {
			return fmt.Errorf("it has %s, so %s rejects the whole file: remove that", found, c.Name)
		}
	}
	return nil
}
