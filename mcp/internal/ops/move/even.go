package move

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

// Nodes count as uneven from a gap of wideGap in their shares of CPU or memory, and moves then go on
// until it is narrowGap. Between the two nothing begins, so the noise of a measurement moves no guest.
const (
	wideGap   = 0.15
	narrowGap = 0.10
	leastGain = 0.001 // of a move, in summed squares of the shares: half a percent of a node across narrowGap
)

// A weight is the load that a party brings along.
type weight struct {
	cores  float64
	memory int64
	at     int  // its node
	costly bool // its move restarts a container or copies a disk
}

// A shift is one move of a party.
type shift struct{ weight, to int }

// scales hold the nodes and what can move between them.
type scales struct {
	loads   []reader.Load
	weights []weight
	fits    func(shift) bool // apart from the load
	made    func(shift)
}

// gap is the widest difference between two nodes, in CPU or in memory.
func gap(loads ...reader.Load) float64 {
	spread := func(share func(reader.Load) float64) float64 {
		shares := lo.Map(loads, func(l reader.Load, _ int) float64 { return share(l) })
		return lo.Max(shares) - lo.Min(shares)
	}
	return max(spread(reader.Load.CPUShare), spread(reader.Load.MemoryShare))
}

// even moves until the nodes are even or nothing helps, and takes costly moves only where the others do not suffice.
func (s *scales) even(most int) (shifts []shift) {
	moved, homes := map[int]bool{}, slices.Clone(s.weights)
	for _, costly := range []bool{false, true} {
		for need, from := 2*leastGain, wideGap; ; need, from = leastGain, narrowGap {
			best := s.best(need, from, costly, func(step ...shift) bool {
				return len(moved)+lo.CountBy(step, func(m shift) bool { return !moved[m.weight] }) <= most
			})
			if best == nil || gap(s.loads...) <= from {
				break
			}
			for _, m := range best {
				s.apply(m)
				s.made(m)
				shifts, moved[m.weight] = append(shifts, m), true
			}
		}
	}
	// A party that moved twice goes straight to its last place.
	slices.Reverse(shifts)
	shifts = lo.Filter(lo.UniqBy(shifts, func(m shift) int { return m.weight }), func(m shift, _ int) bool { return m.to != homes[m.weight].at })
	goal := max(gap(s.loads...), narrowGap)
	shifts = slices.DeleteFunc(shifts, func(m shift) bool { return goal <= wideGap && s.spared(m, homes[m.weight].at, goal) })
	slices.Reverse(shifts)
	return shifts
}

// spared takes a move back if the nodes are as even without it.
func (s *scales) spared(m shift, home int, goal float64) bool {
	back := shift{m.weight, home}
	fits := s.fits(back)
	if s.apply(back); fits && gap(s.loads...) <= goal {
		s.made(back)
		return true
	}
	s.apply(m)
	return false
}

func (s *scales) apply(m shift) {
	w := &s.weights[m.weight]
	s.loads[w.at] = s.loads[w.at].With(-w.cores, -w.memory)
	s.loads[m.to], w.at = s.loads[m.to].With(w.cores, w.memory), m.to
}

// mostSwapped bounds the search for swaps, which grows with the square.
const mostSwapped = 300

// best returns the move that helps most or, failing that, two that change places. It looks only between nodes that are a gap apart.
func (s *scales) best(need, from float64, costly bool, allowed func(...shift) bool) []shift {
	type option struct {
		step []shift
		gain float64
	}
	movable := lo.Filter(lo.Range(len(s.weights)), func(i, _ int) bool { return costly || !s.weights[i].costly })
	total := lo.Reduce(s.loads, func(sum, l reader.Load, _ int) reader.Load {
		return reader.Load{Cores: sum.Cores + l.Cores, BusyCores: sum.BusyCores + l.BusyCores, Memory: sum.Memory + l.Memory, Used: sum.Used + l.Used}
	}, reader.Load{})
	// A larger node weighs more, so that the least cost is where all have the same share.
	cost := func(l reader.Load) float64 {
		return float64(len(s.loads)) * (l.CPUShare()*l.BusyCores/total.Cores + l.MemoryShare()*float64(l.Used)/float64(total.Memory))
	}
	var options []option
	consider := func(a, b int, cores float64, memory int64, step ...shift) {
		source, target := s.loads[a], s.loads[b]
		gain := cost(source) + cost(target) - cost(source.With(-cores, -memory)) - cost(target.With(cores, memory))
		if gain >= need*float64(len(step)) && gap(source, target) > from && allowed(step...) {
			options = append(options, option{step, gain})
		}
	}
	first := func() []shift {
		slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(b.gain, a.gain) })
		found, _ := lo.Find(options, func(o option) bool { return lo.EveryBy(o.step, s.fits) })
		return found.step
	}
	for _, i := range movable {
		for to := range s.loads {
			consider(s.weights[i].at, to, s.weights[i].cores, s.weights[i].memory, shift{i, to})
		}
	}
	if step := first(); step != nil || len(movable) > mostSwapped {
		return step
	}
	options = nil
	for n, i := range movable {
		for _, j := range movable[:n] {
			a, b := s.weights[i], s.weights[j]
			consider(a.at, b.at, a.cores-b.cores, a.memory-b.memory, shift{i, b.at}, shift{j, a.at})
		}
	}
	return first()
}
