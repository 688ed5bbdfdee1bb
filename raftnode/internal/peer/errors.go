package peer

import "errors"

var (
	errSilent  = errors.New("it does not answer in time")
	errNotPeer = errors.New("the other end does not speak as an incrd peer with these settings; " +
		"check that it is a peer port, and has the same --peer-secret-file or --peer-tls flags")
)

// ErrRemoved refuses a node that was a member and may not be one again.
var ErrRemoved = Refuse("this node has been removed from its cluster; to add it again, empty its data folder")

type refusal struct{ error }

// Refuse returns an error that a retry will not cure. IsRefusal recognises it even at the far end of a control
// connection.
func Refuse(reason string) error { return refusal{errors.New(reason)} }

// IsRefusal reports whether err comes from Refuse, here or on another node.
func IsRefusal(err error) bool { return errors.As(err, new(refusal)) }
