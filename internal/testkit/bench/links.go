//go:build linux

package main

var hundredMbit = link{name: "100 Mbit", rate: 100e6}
