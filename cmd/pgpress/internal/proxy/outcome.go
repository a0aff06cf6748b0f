package proxy

import "go.uber.org/zap/zapcore"

// An outcome is how a connection ended. Logs and metrics give its name.
type outcome uint8

const (
	served outcome = iota
	cancelRequest
	abandoned
	rejected
	trustRefused
	overLimit
	upstreamDown
	timedOut
	shutDown
	failed
)

var outcomeNames = [...]string{
	served: "served", cancelRequest: "cancel_request", abandoned: "abandoned", rejected: "rejected",
	trustRefused: "trust_refused", overLimit: "over_limit", upstreamDown: "upstream_down",
	timedOut: "timed_out", shutDown: "shut_down", failed: "failed",
}

func (o outcome) String() string { return outcomeNames[o] }

func (o outcome) level() zapcore.Level {
	switch o {
	case abandoned: // a balancer's probe, or psql before it prompts for a password
		return zapcore.DebugLevel
	case served, cancelRequest, shutDown:
		return zapcore.InfoLevel
	}
	return zapcore.WarnLevel
}
