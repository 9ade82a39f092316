package metrics

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/proxmoxmcp/proxmox-mcp/internal/text"
)

// A Unit says how a figure is written.
type Unit int

const (
	Share Unit = iota // of 1
	Bytes
	Rate // bytes a second
	Number
)

func (u Unit) Format(value float64) string {
	switch u {
	case Share:
		if value >= 0.0005 && value < 0.0095 {
			return fmt.Sprintf("%.1f%%", value*100)
		}
		return text.Percent(value)
	case Bytes:
		return text.Bytes(int64(value))
	case Rate:
		return text.Bytes(int64(value)) + "/s"
	}
	return fmt.Sprintf("%.1f", value)
}

// A Series is one figure over time. NaN stands for a gap, which is not zero.
type Series struct {
	Name   string
	Unit   Unit
	Values []float64 // the oldest first
	Limit  float64   // the most that it can be, or 0

	panel string // series of one panel are drawn together
}

// A Summary describes the measured values of a series.
type Summary struct {
	Count               int
	Min, Mean, P95, Max float64
	// Early and Late are the means of the first and the last third.
	Early, Late float64
}

func (s Series) Summary() Summary {
	values := slices.DeleteFunc(slices.Clone(s.Values), math.IsNaN)
	n := len(values)
	if n == 0 {
		return Summary{}
	}
	third := max(n/3, 1)
	sum := Summary{Count: n, Mean: mean(values), Early: mean(values[:third]), Late: mean(values[n-third:])}
	slices.Sort(values)
	sum.Min, sum.P95, sum.Max = values[0], values[(n*95+99)/100-1], values[n-1]
	return sum
}

func mean(values []float64) float64 {
	var total float64
	for _, v := range values {
		total += v
	}
	return total / float64(len(values))
}

// Trend says whether the series ends clearly above or below where it began.
func (s Series) Trend() string {
	sum := s.Summary()
	if sum.Count < 6 {
		return text.Unknown
	}
	// Loads swing by themselves, while what fills up moves slowly.
	least := max(0.15*sum.Mean, map[Unit]float64{Share: 0.02, Rate: 10 << 10, Number: 0.2}[s.Unit])
	if s.Unit == Bytes {
		least = max(0.02*sum.Mean, 0.005*s.Limit, 1<<20)
	}
	switch change := sum.Late - sum.Early; {
	case change > least:
		return fmt.Sprintf("rising, %s to %s", s.Unit.Format(sum.Early), s.Unit.Format(sum.Late))
	case change < -least:
		return fmt.Sprintf("falling, %s to %s", s.Unit.Format(sum.Early), s.Unit.Format(sum.Late))
	}
	return "steady"
}

// A History is the series of one subject, with a value in each for every time.
type History struct {
	Window Window
	Times  []time.Time
	Series []Series // the main one first
}

// Of returns the series of that name, which is empty if there is none.
func (h History) Of(name string) Series {
	if i := slices.IndexFunc(h.Series, func(s Series) bool { return s.Name == name }); i >= 0 {
		return h.Series[i]
	}
	return Series{Name: name}
}

// Step is the time that each value is the average of.
func (h History) Step() time.Duration {
	if len(h.Times) < 2 {
		return 0
	}
	return h.Times[1].Sub(h.Times[0])
}

// Lately returns a series' mean over the last minutes, if it was measured then.
func (h History) Lately(name string) (float64, bool) {
	s := h.Of(name)
	from, _ := slices.BinarySearchFunc(h.Times, time.Now().Add(-6*time.Minute), time.Time.Compare)
	if h.Step() > time.Minute || from >= len(s.Values) {
		return 0, false
	}
	sum := Series{Values: s.Values[from:]}.Summary()
	return sum.Mean, sum.Count > 0
}

// Above returns for how long a series was at or above a level, and when it last was.
func (h History) Above(name string, level float64) (total time.Duration, last time.Time) {
	for i, value := range h.Of(name).Values {
		if value >= level {
			total, last = total+h.Step(), h.Times[i]
		}
	}
	return total, last
}

// Measured returns the series that have any value.
func (h History) Measured() []Series {
	return slices.DeleteFunc(slices.Clone(h.Series), func(s Series) bool { return s.Summary().Count == 0 })
}
