package pgwire

import "sync"

func ForgetOwnTLSWarning() { ownTLSWarning = sync.Once{} }
