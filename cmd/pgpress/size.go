package main

import "fmt"

// A byteSize prints in the decimal units that traffic is billed in.
type byteSize int64

func (s byteSize) String() string {
	if s < 1000 {
		return fmt.Sprintf("%d B", int64(s))
	}
	value, prefixes := float64(s)/1000, "kMGTPE"
	for value >= 999.95 { // which would round to 1000.0
		value, prefixes = value/1000, prefixes[1:]
	}
	return fmt.Sprintf("%.1f %cB", value, prefixes[0])
}
