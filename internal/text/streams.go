package text

import (
	"fmt"
	"strings"
)

// maxStreams leaves room in a result for JSON's escapes.
const maxStreams = MaxResult * 3 / 5

// Streams fits a command's output into one result. A stream that is too long
// loses its middle, since the conclusion is mostly at its end.
func Streams(stdout, stderr []byte) (out, errs string, cut bool) {
	out = WithoutMiddle(string(stdout), max(maxStreams/2, maxStreams-len(stderr)))
	errs = WithoutMiddle(string(stderr), max(maxStreams/2, maxStreams-len(stdout)))
	return out, errs, len(stdout)+len(stderr) > maxStreams
}

// WithoutMiddle cuts a text to about limit bytes, and says how many it left out.
func WithoutMiddle(s string, limit int) string {
	if len(s) > limit {
		head := limit / 4
		s = fmt.Sprintf("%s\n[%d bytes left out]\n%s", s[:head], len(s)-limit, s[len(s)-(limit-head):])
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
