package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Unknown stands for a figure that Proxmox did not give, which is not zero.
const Unknown = "?"

// Bytes writes a size in binary units, as Proxmox does: 512M, 1.5G, 32G.
func Bytes(n int64) string {
	size, unit := float64(n), 0
	const units = "BKMGTPE"
	for ; size >= 1023.5 && unit < len(units)-1; unit++ {
		size /= 1024
	}
	decimals := 0
	if size < 10 {
		decimals = 1
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', decimals, 64), ".0") + units[unit:unit+1]
}

// Percent writes a fraction of 1.
func Percent(fraction float64) string {
	return fmt.Sprintf("%.0f%%", fraction*100)
}

// Usage writes "3.1G/8G (39%)".
func Usage(used, total int64) string {
	if total <= 0 {
		return Unknown
	}
	return fmt.Sprintf("%s/%s (%s)", Bytes(used), Bytes(total), Percent(float64(used)/float64(total)))
}

// Span writes a duration in one unit: 45s, 12m, 30h, 9d.
func Span(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Ago writes how long ago t was.
func Ago(t time.Time) string {
	return Span(time.Since(t)) + " ago"
}

// Count writes "1 guest" or "3 guests".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some joins at most n items, and says how many more there are.
func Some(items []string, n int) string {
	if len(items) <= n {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:n], ", "), len(items)-n)
}

// Each words every item.
func Each[T fmt.Stringer](items []T) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = item.String()
	}
	return words
}
