package main

import "fmt"

// A byteSize prints in the decimal units that traffic is billed in.
type byteSize int64

func (s byteSize) String() string {
	if s < 0 {
		return "-" + (-s).String()
	}
	if s < 1000 {
		return fmt.Sprintf("%d B", int64(s))
	}
	value := float64(s) / 1000
	prefixes := "kMGTPE"
	for value >= 999.95 { // which would round to 1000.0
		value /= 1000
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.1f %cB", value, prefixes[0])
}
