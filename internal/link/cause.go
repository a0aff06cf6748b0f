package link

// A Cause is the kind of reason why a connection is plain. It is a metric's label,
// so there are few, and none is ever renamed.
type Cause string

// The causes. pgwire.TotalStats describes them.
const (
	NotOffered    Cause = "not_offered"
	Declined      Cause = "declined"
	Unconfirmed   Cause = "unconfirmed"
	OwnTLS        Cause = "own_tls"
	CancelRequest Cause = "cancel_request"
	NoLogin       Cause = "no_login"
	Unsupported   Cause = "unsupported"
)

// Causes lists them all.
var Causes = []Cause{NotOffered, Declined, Unconfirmed, OwnTLS, CancelRequest, NoLogin, Unsupported}
