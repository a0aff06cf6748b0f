//go:build !linux

package send

func setUnsentLimit(uintptr, int) {}
