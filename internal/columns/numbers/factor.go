package numbers

import (
	"math"
	"math/bits"
	"slices"
)

// This file finds a model's base and factor in a sample.

// typical returns the commonest number if it stands out, and else the median.
func typical(numbers []int64) int64 {
	var room [24]int64
	some := room[:min(len(numbers), 8+len(numbers)/8, len(room))]
	for i := range some {
		some[i] = numbers[i*len(numbers)/len(some)]
	}
	slices.Sort(some)
	best, bestRun := some[len(some)/2], max(len(some)/4, 1)
	run := 0
	for i, n := range some {
		if i == 0 || n != some[i-1] {
			run = 0
		}
		run++
		if run > bestRun {
			best = n
			bestRun = run
		}
	}
	return best
}

func middle(a, b, c int64) int64 { return max(min(a, b), min(max(a, b), c)) }

// commonFactor returns a factor of the distances from the base to nearly all
// the numbers, or 0 if none is worth having.
func commonFactor(numbers []int64, base int64) int64 {
	var room [32]uint64
	distances, ones := room[:0], 0
	for i, step := 0, 1+len(numbers)/(4*len(room)); i < len(numbers) && len(distances) < len(room); i += step {
		if distance := max(numbers[i]-base, base-numbers[i]); distance > 0 {
			distances = append(distances, uint64(distance))
			if distance == 1 {
				ones++
			}
		}
	}
	if 4*ones >= len(distances) {
		return 0
	}
	// The factor of a small group survives a few odd numbers elsewhere.
	var best uint64
	bestGain := modelBits
	for start := 0; start < min(len(distances), 4+len(numbers)/8, 16); start += 4 {
		group := distances[start:min(start+4, len(distances))]
		factor := group[0]
		for i := 1; i < len(group) && factor > 1; i++ {
			factor = gcd(factor, group[i])
		}
		if factor == 1 || factor == best {
			continue
		}
		if gain := factorGain(distances, factor); gain > bestGain {
			best = factor
			bestGain = gain
		}
	}
	return int64(best)
}

// factorGain returns roughly the bits that dividing by a factor saves.
func factorGain(distances []uint64, factor uint64) int {
	const remainderBits = 6
	saved := bits.Len64(factor) - 1
	gain := -saved
	for _, distance := range distances {
		if distance%factor == 0 {
			gain += saved
		} else {
			gain -= remainderBits + saved
		}
	}
	return gain
}

func gcd(a, b uint64) uint64 {
	for b > math.MaxUint32 || a > math.MaxUint32 && b != 0 {
		a, b = b, a%b
	}
	if b == 0 {
		return a
	}
	small, other := uint32(a), uint32(b) // These divide several times as fast.
	for other != 0 {
		small, other = other, small%other
	}
	return uint64(small)
}
