package proxmoxapi

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/proxmoxmcp/proxmox-mcp/proxmoxapi/internal/codec"
)

// Call is the body of every generated method that has a result, and gives one of
// your own to an endpoint that has none yet. The route has a {name} for each path
// value. params is nil or a struct whose json tags name the parameters.
func Call[R any](ctx context.Context, via Doer, method, route string, params any, pathValues ...any) (result R, err error) {
	req, err := newRequest(method, route, params, pathValues...)
	if err == nil {
		err = ask(ctx, via, req, &result)
	}
	return result, err
}

// Send is [Call] for an endpoint without a result.
func Send(ctx context.Context, via Doer, method, route string, params any, pathValues ...any) error {
	req, err := newRequest(method, route, params, pathValues...)
	if err == nil {
		_, err = via.Do(ctx, req)
	}
	return err
}

const pageSize = 500

// Pages is [Call] for a list that takes start and limit. It asks for one page after
// another until the list ends, or for limit entries in all. An error ends the sequence.
func Pages[E any](ctx context.Context, via Doer, route string, params any, pathValues ...any) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		req, err := newRequest(http.MethodGet, route, params, pathValues...)
		if err == nil {
			err = eachEntry(ctx, via, req, func(data []byte) (bool, error) {
				var entry E
				if err := codec.UnmarshalResult(data, &entry); err != nil {
					return false, fmt.Errorf("GET %s: an entry cannot be read: %w", req.Path, err)
				}
				return yield(entry, nil), nil
			})
		}
		if err != nil {
			yield(*new(E), err)
		}
	}
}

// eachEntry skips what the page before held too: new tasks push the older ones
// down the list, and Backup Server counts a log's lines from 1.
func eachEntry(ctx context.Context, via Doer, req Request, visit func([]byte) (more bool, err error)) error {
	given := req.Params
	start, _ := strconv.Atoi(given.Get("start"))
	left, _ := strconv.Atoi(given.Get("limit")) // 0 is all, and never comes back to 0
	for before := map[string]bool{}; ; start += pageSize {
		req.Params = url.Values{}
		maps.Copy(req.Params, given)
		req.Params.Set("start", strconv.Itoa(start))
		req.Params.Set("limit", strconv.Itoa(pageSize))
		resp, err := via.Do(ctx, req)
		if err != nil {
			return err
		}
		page, seen := gjson.ParseBytes(resp.Data).Array(), map[string]bool{}
		for _, entry := range page {
			id := entry.Get("upid").Raw + entry.Get("n").Raw
			if seen[id] = true; id != "" && before[id] || len(page) == 1 && entry.Get("t").Str == "no content" {
				continue
			}
			more, err := visit([]byte(entry.Raw))
			if left--; !more || left == 0 {
				return err
			}
		}
		if before = seen; len(page) < pageSize {
			return nil
		}
	}
}

func ask(ctx context.Context, via Doer, req Request, result any) error {
	resp, err := via.Do(ctx, req)
	if err != nil {
		return err
	}
	if err := codec.UnmarshalResult(resp.Data, result); err != nil {
		return fmt.Errorf("%s %s succeeded, but its answer cannot be read (Client.Do returns it undecoded): %w", req.Method, req.Path, err)
	}
	return nil
}

func newRequest(method, route string, params any, pathValues ...any) (Request, error) {
	req, err := codec.NewRequest(method, route, params, pathValues...)
	return Request(req), err
}
