package proxmoxapi

import (
	"context"
	"strings"
	"testing"
)

func TestNoDataGivesTheZeroResult(t *testing.T) {
	for _, data := range []string{"", "null", `""`, "[]", "{}"} {
		c := Over(cannedDoer(data))
		if list, err := Call[[]ClusterResource](t.Context(), c, "GET", "/x", nil); len(list) != 0 || err != nil {
			t.Errorf("list from %q = %v, %v", data, list, err)
		}
		if upid, err := Call[UPID](t.Context(), c, "POST", "/x", nil); upid != "" || err != nil {
			t.Errorf("UPID from %q = %q, %v", data, upid, err)
		}
	}
}

func TestAResultWithNoPlaceForItsValueIsAnError(t *testing.T) {
	id, err := Call[int64](t.Context(), Over(cannedDoer(`"N/A"`)), "GET", "/cluster/nextid", nil)
	if err == nil || !strings.Contains(err.Error(), "GET /cluster/nextid succeeded") {
		t.Errorf("got %d, %v; want an error that says the call itself succeeded", id, err)
	}
}

// A cannedDoer answers every request with the same data.
type cannedDoer string

func (d cannedDoer) Do(context.Context, Request) (Response, error) {
	return Response{Data: []byte(d)}, nil
}
