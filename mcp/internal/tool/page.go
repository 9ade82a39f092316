package tool

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// Page is the pair of arguments that every list takes.
type Page struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"minimum=1"`
	Cursor string `json:"cursor,omitempty"`
}

// Offset returns how many entries come before the page.
func (p Page) Offset() (int, error) {
	offset, err := strconv.Atoi(cmp.Or(p.Cursor, "0"))
	if err != nil || offset < 0 {
		return 0, BadArgument("cursor must be one that an earlier result gave.")
	}
	return offset, nil
}

// Paginate returns the page of a list, and the cursor of the next one, if any.
func Paginate[T any](all []T, p Page, defaultLimit int) (page []T, next string, err error) {
	offset, err := p.Offset()
	if err != nil {
		return nil, "", err
	}
	page = all[min(offset, len(all)):]
	if limit := cmp.Or(p.Limit, defaultLimit); len(page) > limit {
		return page[:limit], strconv.Itoa(offset + limit), nil
	}
	return page, "", nil
}

// More is the line that closes a page which is not the last.
func More(next string) string {
	return fmt.Sprintf("There are more: call again with cursor %q.", next)
}

// Table adds one page of rows, and fewer where more would pass the size limit,
// so that the cursor is right in either case.
func (p Page) Table(d *text.Doc, header []string, rows [][]string, defaultLimit int) error {
	for p.Limit = cmp.Or(p.Limit, defaultLimit); ; {
		page, next, err := Paginate(rows, p, defaultLimit)
		if err != nil {
			return err
		}
		var table text.Doc
		table.Table(header, page)
		const room = text.MaxResult - 4000 // leaves some for the lines around it
		if size := len(table.String()); size > room && len(page) > 1 {
			p.Limit = max(1, min(len(page)-1, len(page)*room/size))
			continue
		}
		d.Append(table.String())
		if next != "" {
			d.Line("%s", More(next))
		}
		return nil
	}
}
