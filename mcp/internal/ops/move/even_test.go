package move

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"

	"github.com/proxmoxmcp/proxmox-mcp/mcp/internal/reader"
)

func randomScales(r *rand.Rand) *scales {
	s := &scales{made: func(shift) {}}
	for range 3 {
		s.loads = append(s.loads, reader.Load{Cores: 16, Memory: (64 + 32*r.Int64N(2)) << 30})
	}
	for range 6 + r.IntN(4) {
		w := weight{cores: 0.2 + 2*r.Float64(), memory: (1 + r.Int64N(8)) << 30, at: r.IntN(1 + r.IntN(3))}
		s.weights, s.loads[w.at] = append(s.weights, w), s.loads[w.at].With(w.cores, w.memory)
	}
	s.fits = func(m shift) bool { return s.loads[m.to].Free() >= s.weights[m.weight].memory }
	return s
}

// bestGaps tries every placement, and returns the narrowest gap for each number of moves or fewer.
func bestGaps(s *scales) []float64 {
	best := slices.Repeat([]float64{math.Inf(1)}, len(s.weights)+1)
	var place func(i, moves int)
	place = func(i, moves int) {
		if i == len(s.weights) {
			for now := gap(s.loads...); moves < len(best); moves++ {
				best[moves] = min(best[moves], now)
			}
			return
		}
		home := s.weights[i].at
		for to := range s.loads {
			s.apply(shift{i, to})
			place(i+1, moves+lo.Ternary(to == home, 0, 1))
		}
		s.apply(shift{i, home})
	}
	place(0, 0)
	return best
}

func TestBalancingComesCloseToTheBestAndThenRests(t *testing.T) {
	const clusters = 200
	r := rand.New(rand.NewPCG(16, 1))
	var excessGap, worstGap float64
	var excessMoves, fewest, uneven int
	for range clusters {
		s := randomScales(r)
		best, before := bestGaps(s), gap(s.loads...)
		moves := len(s.even(math.MaxInt))
		after := gap(s.loads...)
		if again := s.even(math.MaxInt); len(again) > 0 || after > before {
			t.Fatalf("from %.2f to %.2f in %d moves, and then %v", before, after, moves, again)
		}
		needed := slices.IndexFunc(best, func(g float64) bool { return g <= after+1e-9 })
		excessGap, worstGap = excessGap+after-best[moves], max(worstGap, after-best[moves])
		excessMoves, fewest, uneven = excessMoves+moves-needed, fewest+lo.Ternary(moves == needed, 1, 0), uneven+lo.Ternary(after > wideGap && lo.Min(best) <= wideGap, 1, 0)
	}
	t.Logf("gap above the best for as many moves: mean %.1f points, worst %.1f; fewest moves for its gap in %d of %d, %d extra in all; %d left uneven needlessly",
		100*excessGap/clusters, 100*worstGap, fewest, clusters, excessMoves, uneven)
	if excessGap/clusters > 0.02 || fewest < clusters*8/10 || uneven > clusters/50 {
		t.Error("that is further from the best than it was")
	}
}
