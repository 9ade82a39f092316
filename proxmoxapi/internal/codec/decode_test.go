package codec

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDecodingGoesByMeaning(t *testing.T) {
	for _, tc := range []struct {
		data string
		want sampleResult
		back string // what it marshals to
	}{
		{`{"vmid":"100","name":105,"cpu":"1.5"}`, sampleResult{VMID: 100, Name: "105", CPU: new(1.5)}, `{"cpu":1.5,"name":"105","vmid":100}`},
		{`{"size":9007199254740993}`, sampleResult{Size: new(int64(1<<53 + 1))}, `{"size":9007199254740993}`},
		{`{"size":9007199254740993.0}`, sampleResult{Size: new(int64(1<<53 + 1))}, `{"size":9007199254740993}`},
		{`{"size":1e+15,"cpu":1e-7}`, sampleResult{Size: new(int64(1e15)), CPU: new(1e-7)}, `{"cpu":0.0000001,"size":1000000000000000}`},
		{`{"size":0,"numa":"0"}`, sampleResult{Size: new(int64(0)), NUMA: new(false)}, `{"numa":0,"size":0}`},
		{`{"numa":true,"numa1":"cpus=0"}`, sampleResult{NUMA: new(true), NUMANode: map[int]string{1: "cpus=0"}}, `{"numa":1,"numa1":"cpus=0"}`},
		{`{"net10":"virtio=AA"}`, sampleResult{Net: map[int]sampleNIC{10: {Model: "virtio", MAC: "AA"}}}, `{"net10":"virtio=AA"}`},
		{`{"prune":{"keep-last":"3","new":1}}`, sampleResult{Prune: &sampleRetention{KeepLast: new(int64(3)), Extra: map[string]string{"new": "1"}}}, `{"prune":{"keep-last":3,"new":"1"}}`},
		{`{"prune":"keep-last=3"}`, sampleResult{Prune: &sampleRetention{KeepLast: new(int64(3))}, Extra: map[string]any{"prune": "keep-last=3"}}, `{"prune":"keep-last=3"}`},
		{`{"sshkeys":"ssh-rsa%20A%2BB%0A"}`, sampleResult{Keys: "ssh-rsa A+B\n"}, `{"sshkeys":"ssh-rsa%20A%2BB%0A"}`},
		{`{"out":"Ã©\u00ff"}`, sampleResult{Output: "é\xff"}, `{"out":"Ã©ÿ"}`},
		{`{"tags":"a,b","children":[]}`, sampleResult{Tags: []string{"a,b"}, Children: []sampleResult{}}, `{"children":[],"tags":["a,b"]}`},
		{`{"counts":{"a":"1"},"value":2.50}`, sampleResult{Counts: map[string]int64{"a": 1}, Value: json.Number("2.50")}, `{"counts":{"a":1},"value":2.50}`},
	} {
		got, back := decodeAndMarshal(t, tc.data)
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.data, diff)
		}
		if back != tc.back {
			t.Errorf("%s marshals to %s, want %s", tc.data, back, tc.back)
		}
	}
}

func TestWhatDoesNotFitIsKeptInExtra(t *testing.T) {
	for _, data := range []string{
		`{"size":"N/A"}`, `{"size":1.5}`, `{"size":18446744073709551615}`, `{"size":1e-999}`, `{"size":1e999999999}`, `{"size":"0x10"}`,
		`{"cpu":"NaN"}`, `{"cpu":"1_0"}`, `{"cpu":9007199254740993}`, `{"numa":2}`, `{"numa":""}`,
		`{"name":""}`, `{"name":null}`, `{"name":["a"]}`, `{"vmid":0}`, `{"value":null}`,
		`{"net01":"virtio"}`, `{"net0":"tag=1,tag=2"}`, `{"net0":""}`, `{"net0":" "}`, `{"net":"virtio"}`,
		`{"prune":{"keep-last":[1]}}`, `{"prune":{"a":"b,c"}}`, `{"tags":["a",{}]}`, `{"counts":{"a":"x"}}`, `{"counts":[]}`,
		`{"newer":{"big":9007199254740993}}`, `{"data":1}`, `"not an object"`, `[1]`,
	} {
		got, back := decodeAndMarshal(t, data)
		if len(got.Extra) != 1 || !cmp.Equal(got, sampleResult{Extra: got.Extra}) {
			t.Errorf("%s decodes to %+v; want it in Extra alone", data, got)
		}
		if back != data {
			t.Errorf("%s marshals to %s", data, back)
		}
	}
}

func TestOneOddEntryLeavesTheListTyped(t *testing.T) {
	const data = `{"children":[{"vmid":1},null,"odd"]}`
	if got, back := decodeAndMarshal(t, data); len(got.Children) != 3 || got.Children[0].VMID != 1 || back != data {
		t.Errorf("decodes to %+v and marshals to %s", got, back)
	}
}

func TestAFieldThatIsSetWinsOverExtra(t *testing.T) {
	result, _ := decodeAndMarshal(t, `{"name":"","size":"N/A"}`)
	result.Name, result.Size = "web", new(int64(0))
	if back, err := MarshalResult(result); string(back) != `{"name":"web","size":0}` {
		t.Errorf("got %s, %v", back, err)
	}
}

func TestRandomAnswersLoseNothing(t *testing.T) {
	keys := strings.Fields("name vmid size cpu numa numa0 net0 net1 prune keep-last sshkeys out tags counts children value data other")
	scalars := strings.Fields(`null true false 0 1 -1 1.5 1e3 9007199254740993 "" "0" "1" "on" "N/A" "2.0" "virtio=AA,tag=1" "a,a" "%41" "é"`)
	random := rand.New(rand.NewPCG(3, 4))
	var value func(depth int) string
	value = func(depth int) string {
		kind := random.IntN(4)
		if depth == 3 || depth > 0 && kind > 1 {
			return scalars[random.IntN(len(scalars))]
		}
		isList := depth > 0 && kind == 0
		var members []string
		for _, k := range random.Perm(len(keys))[:random.IntN(5)] {
			if isList {
				members = append(members, value(depth+1))
			} else {
				members = append(members, fmt.Sprintf("%q:%s", keys[k], value(depth+1)))
			}
		}
		if isList {
			return "[" + strings.Join(members, ",") + "]"
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for range 5000 {
		checkNothingLost(t, value(0))
	}
}

func FuzzLenientDecoder(f *testing.F) {
	f.Add(`{"name":"a","vmid":"1","size":1e3,"cpu":0.5,"numa":"on","numa0":"x","net0":"virtio=AA,tag=1","other":[null]}`)
	f.Add(`{"prune":{"keep-last":"3"},"sshkeys":"a%20b","out":"\u00c3\u00a9","tags":["a"],"counts":{"a":1},"children":[{"value":{}}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		if json.Valid([]byte(data)) {
			checkNothingLost(t, data)
		} else if err := UnmarshalResult([]byte(data), new(sampleResult)); err == nil && strings.TrimSpace(data) != "" {
			t.Errorf("%q is not JSON, but decodes", data)
		}
	})
}

// checkNothingLost holds that any JSON decodes, that an object keeps exactly
// its keys, and that what it marshals to is stable from then on.
func checkNothingLost(t *testing.T, data string) {
	t.Helper()
	_, back := decodeAndMarshal(t, data)
	var before, after map[string]json.RawMessage
	if json.Unmarshal([]byte(data), &before) == nil {
		anyValue := cmp.Comparer(func(_, _ json.RawMessage) bool { return true })
		if err := json.Unmarshal([]byte(back), &after); err != nil || before != nil && !cmp.Equal(before, after, anyValue) {
			t.Fatalf("%s marshals to %s, which has other keys", data, back)
		}
	}
	if _, again := decodeAndMarshal(t, back); again != back {
		t.Fatalf("%s marshals to %s, and that to %s", data, back, again)
	}
}

func decodeAndMarshal(t *testing.T, data string) (sampleResult, string) {
	t.Helper()
	var result sampleResult
	if err := UnmarshalResult([]byte(data), &result); err != nil {
		t.Fatalf("decode %s: %v", data, err)
	}
	back, err := MarshalResult(result)
	if err != nil {
		t.Fatalf("marshal %s: %v", data, err)
	}
	return result, string(back)
}
